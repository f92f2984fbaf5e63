"""Speed and memory beside other tools. Run `python -m benchmarks --help`.

| job | modules |
| --- | --- |
| a section of the output | `comparisons/`, each given a `plan` |
| every feature, and its growth | `everything/` |
| what is sampled or fitted | `problems`, `posteriordb`, `held_out`, `made_up`, `fits` |
| the two sides | `ours`, and `peers/` with their models in `programs/` |
| a sampler against its peers | `trials`, `checks`, `contest`, `standings`, `matches` |
| which variants of a peer are tried | `survey`, `shortlist` |
| measuring | `timing`, `processes`, `machine`, `loopback` |
| the output | `tables`, `match_tables`, `plots`, `saved` |
"""
