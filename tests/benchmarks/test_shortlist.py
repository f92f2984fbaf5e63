from benchmarks import held_out
from benchmarks.problems import posterior_names
from benchmarks.shortlist import HOPEFUL, Shortlist, read_survey

SHARES = {"a, direct, diag": 1.0, "a, direct, dense": 0.2, "b, direct, diag": 0.1, "b, qr, diag": 0.3}


def test_only_variants_that_lost_the_survey_are_left_out():
    shortlist = Shortlist.of(SHARES, every_peer=False)
    chosen = dict(shortlist.select("a", ["direct", "new"], ["diag", "dense"]))
    assert chosen == {"direct": ["diag"], "new": ["diag", "dense"]}
    assert not list(shortlist.select("b", ["direct", "qr"], ["diag"]))


def test_every_peer_can_keep_its_best_plain_variant():
    shortlist = Shortlist.of(SHARES, every_peer=True)
    assert shortlist.also_rans == {"b, direct, diag"}
    assert list(shortlist.select("b", ["direct", "qr"], ["diag"])) == [("direct", ["diag"])]


def test_the_survey_leaves_every_posterior_a_contender():
    survey = read_survey()
    assert set(survey) == {*posterior_names(), *held_out.models()}
    assert all(max(shares.values()) >= HOPEFUL for shares in survey.values())
