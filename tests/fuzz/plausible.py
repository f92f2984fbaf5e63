"""Models such as people write, of every family, on data of awkward sizes and with awkward cells."""

import re
from math import inf, nan

import numpy as np

# Each `<kind>` is filled from here. A word that ends in `$` is a parameter, declared as in PRIORS.
GRAMMAR = {
    "real": ["m$", "m$", "0", "1.5", "log(s$)", "v$[0]", "sum(v$)", "m$ * c$", "u$"],
    "scale": ["s$", "s$", "1", "0.3", "sqrt(s$)", "1 / sqrt(s$)", "exp(c$)", "2 * s$"],
    "share": ["p$", "p$", "0.3", "1 - p$", "w$[0]", "sigmoid(c$)"],
    "term": [
        *("<real>", "<real>", "c$ * x", "c$ * x", "(X @ v$)", "a$[g]", "a$[g]", "b$[h]", "v$[j]", "e$", "t$"),
        *("a$[g] * x", "s$ * b$[h]", "v$[z$]", "v$[q$]", "c$ * on$", "c$ * (j == 1)", "c$ * d$", "r$[g, 0]"),
        *("where(x > c$, m$, 0)", "where(arange(N) < k$, m$, c$)", "cumsum(e$)", "cumsum(c$ * x, by=g)"),
        *("recur(p$, x[1:], m$)", "recur(p$, x, 0, by=g)", "<function>(<term>)", "x ** s$", "x / s$"),
        *("c$ * (x - mean(x)) / std(x)", "columns(1, x) @ concat(m$, c$)", "abs(c$) * x", "max(v$)"),
    ],
    "function": ["tanh", "exp", "softplus", "sin", "abs", "sigmoid", "Phi", "log", "sqrt", "-"],
    "mean": ["<term>", "<term> + <term>", "<term> + <term>", "<term> + <term> - <term>", "<term> * <term>"],
    "spread": ["<scale>", "<scale>", "<scale>", "exp(<term>)", "<scale> * abs(x)", "sv$[z$]", "sv$[j]"],
    "rate": ["exp(<mean>)", "exp(<mean>)", "<scale>", "sv$[z$]", "sv$[q$]", "s$ * abs(x)", "on$ * s$"],
    "chance": ["sigmoid(<mean>)", "Phi(<mean>)", "<share>", "p$ * on$", "pg$[g]", "w$[j]", "w$[z$]"],
    "option": [
        *[""] * 9,
        ", lower=0",
        ", upper=9",
        ", lower=-s$, upper=9",
        ", censored=flag",
        ", left_censored=flag",
    ],
    "outcome": [
        *["y ~ Normal(<mean>, <spread><option>)"] * 4,
        *("y ~ StudentT(<scale>, <mean>, <spread><option>)", "y ~ Laplace(<mean>, <spread><option>)"),
        *("y ~ Cauchy(<mean>, <spread><option>)", "y ~ Logistic(<mean>, <spread><option>)"),
        *("y ~ Uniform(<real> - 5, 3 + <scale>)", "y ~ RandomWalk(<scale>, drift=<real>)"),
        *("y ~ MvNormal(<mean> + zeros(N), <scale> * eye(N) + exp(-(x[:, None] - x) ** 2))",),
        *("later = y[1:]; later ~ Normal(<real> + c$ * y[:-1], <scale>)", "x ~ Normal(<real>, <scale>)"),
        *("now = after(y, 1, by=g); now ~ Normal(lags(y, 1, by=g) @ [c$], <scale>)",),
        *("y ~ Normal(0, sqrt(recur(p$, s$ + y[:-1] ** 2, 1)))", "target += -(y - (<mean>)) ** 2"),
        *("time ~ LogNormal(<mean>, <spread><option>)", "time ~ Weibull(<scale>, <rate><option>)"),
        *("time ~ Gamma(<scale>, <rate><option>)", "time ~ Exponential(<rate><option>)"),
        *("time ~ InverseGamma(<scale>, <rate><option>)", "time ~ Pareto(<rate>, 0.01<option>)"),
        *("time ~ HalfNormal(<spread><option>)", "part ~ Beta(<rate>, <scale><option>)"),
        *("count ~ Poisson(<rate><option>)", "count ~ NegativeBinomial(<rate>, <scale><option>)"),
        *("count ~ Binomial(n, <chance><option>)", "count ~ BetaBinomial(n, <rate>, <scale>)"),
        *(
            "n ~ Geometric(<chance><option>)",
            "flag ~ Bernoulli(<chance>)",
            "flag ~ Bernoulli(logit_p=<mean>)",
        ),
        *("j ~ Categorical(w$)", "j ~ Categorical(P$[z$])", "j ~ Categorical(logit_p=X * v$)"),
        *("j ~ OrderedLogistic(<mean>, cut$)", "j ~ MarkovChain(P$)", "j ~ MarkovChain(P$, by=g)"),
        *("g ~ Categorical(wg$)", "counts ~ Multinomial(5, w$)", "X ~ Normal(v$, <scale>)"),
        *("X ~ MvNormal(v$, S$)", "X ~ MvNormal(v$, chol=L$, sigma=sv$)", "X ~ MvNormal(r$[g], eye(K))"),
    ],
}
PRIORS = {
    "m": ["m ~ Normal(0, 3)", "m ~ Normal(0, 3)", "m ~ Flat()", "m ~ Cauchy(0, 1)", "m ~ Uniform(-3, 3)"],
    "c": ["c ~ Normal(0, 1)", "c ~ Normal(0, 1)", "c ~ Laplace(0, 1)", "c ~ Normal(m$, 1, lower=-1)"],
    "u": ["u ~ Uniform(-s$, s$)", "u ~ Normal(0, s$)"],
    "s": [
        "s ~ HalfNormal(1)",
        "s ~ Gamma(2, 1)",
        "s ~ InverseGamma(2, 1)",
        "s ~ HalfCauchy(5)",
        "s ~ Flat(lower=0)",
    ],
    "p": ["p ~ Beta(2, 2)", "p ~ Uniform(0, 1)", "p ~ Beta(0.1, 0.1)"],
    "v": ["v[K] ~ Normal(0, <scale>)", "v[K] ~ Normal(0, 2, ordered=True)", "v ~ MvNormal(zeros(K), S$)"],
    "sv": ["sv[K] ~ HalfNormal(1)", "sv[K] ~ Gamma(2, 1)", "sv[K] ~ LogNormal(0, 1, ordered=True)"],
    "w": ["w ~ Dirichlet(ones(K))", "w ~ Dirichlet(<scale> * ones(K))", "w = softmax(v$)"],
    "wg": ["wg[g] ~ Dirichlet(1)"],
    "pg": ["pg[g] ~ Beta(<scale>, 2)"],
    "cut": ["cut[K - 1] ~ Normal(0, 2, ordered=True)"],
    "P": ["P[K] ~ Dirichlet(ones(K))", "P = eye(K)", "P = softmax(v$ * eye(K), axis=1)"],
    "S": ["S ~ InverseWishart(K + 2, eye(K))", "S = diag(sv$)"],
    "L": ["L ~ LKJCholesky(K, 2)"],
    "a": [
        "a[g] ~ Normal(<real>, <scale>)",
        "a[g] ~ ZeroSumNormal(<scale>)",
        "a[g] ~ StudentT(3, 0, <scale>)",
    ],
    "b": ["b[h] ~ Normal(0, <scale>)", "b[h] ~ Normal(0, 1)", "b[h] ~ RandomWalk(<scale>, init=0)"],
    "r": ["r[g] ~ MvNormal(v$, chol=L$, sigma=sv$)", "r[g, K] ~ Normal(0, sv$)"],
    "e": ["e[N] ~ Normal(0, <scale>)", "e ~ MvNormal(zeros(N), <scale> * eye(N) + 1)"],
    "t": ["t[N] ~ RandomWalk(<scale>, drift=<real>, init=Normal(0, 1))"],
    "z": ["z[N] ~ Categorical(w$)", "z[N] ~ DiscreteUniform(0, K - 1)"],
    "q": ["q[N] ~ MarkovChain(P$)", "q[N] ~ MarkovChain(P$, init=w$, by=g)"],
    "on": ["on[N] ~ Bernoulli(<share>)", "on ~ Bernoulli(<share>)", "site[g] ~ Bernoulli(p$); on = site[g]"],
    "k": ["k ~ DiscreteUniform(0, minimum(N, 6))"],
    "d": ["d ~ Poisson(<scale>)", "d ~ Binomial(3, <share>)"],
}
CELLS = [None, None, None, nan, 0, -1, 0.5, 3, 1e9, 2**62, 10**30, 1e300, 1e-300, inf, -inf, True, "a", ""]


def plausible(random):
    """A model's text and its data."""
    priors = {}

    def declared(match):
        if (name := match[1]) not in priors:
            priors[name] = ""
            priors[name] = filled(random.choice(PRIORS[name]))
        return name

    def filled(form):
        form = re.sub(r"<(\w+)>", lambda match: filled(random.choice(GRAMMAR[match[1]])), form)
        return re.sub(r"(\w+)\$", declared, form)

    forms = random.choices(GRAMMAR["outcome"], k=random.choice([1, 1, 1, 2]))
    outcomes = list(map(filled, {form.split()[0]: form for form in forms}.values()))
    named = [filled("extra = <term>")] * (random.random() < 0.1)
    text = "\n".join([*priors.values(), *outcomes, *named]) + "\n"
    words = set(re.findall(r"\w+", text))
    return text, {name: cells for name, cells in columns(random).items() if name in words}


def columns(random):
    rows, width = random.choice([*[1, 2, 3, 5, 9, 9, 17, 17] * 2, 70, 259]), random.choice([1, 2, 2, 3, 3])
    if random.random() < 0.02:
        rows = 0
    generator = np.random.default_rng(random.getrandbits(32))
    arrays = {
        "N": np.array(rows),
        "K": np.array(width),
        "x": generator.normal(size=rows).round(random.choice([0, 3])),
        "X": generator.normal(size=(rows, width)),
        "y": generator.normal(size=rows),
        "time": generator.gamma(2, size=rows) + 0.02,
        "part": generator.beta(2, 2, size=rows),
        "count": generator.integers(5, size=rows),
        "counts": generator.multinomial(5, np.ones(width) / width, size=rows),
        "n": generator.integers(5, 8, size=rows),
        "flag": generator.random(rows) < 0.4,
        "j": generator.integers(width, size=rows),
        "g": generator.choice(list("abcdefgh"[: random.choice([1, 2, 3, 8])]), rows),
        "h": generator.integers(random.choice([1, 4, 30]), size=rows),
    }
    return {name: cells.tolist() for name, cells in arrays.items()}


def spoilt(data, random):
    """With one name's cells or shape changed."""
    if not data:
        return data
    name = random.choice(list(data))
    cells, how = np.array(data[name], object), random.random()
    if how < 0.6 and cells.size:
        cell = random.choice(CELLS)
        for place in random.choices(range(cells.size), k=random.choice([1, 1, cells.size])):
            cells.flat[place] = cell
    elif how < 0.7 and cells.size:
        cells[...] = random.choice([cells.flat[0], cells.flat[0], *CELLS])
    elif how < 0.82 and all(isinstance(cell, float) for cell in cells.flat):
        cells = np.array(cells * random.choice([1e-200, 1e-9, 1e9, 1e200]) + random.choice([0, 0, 1e12]))
    elif cells.ndim:
        cells = random.choice([cells[:0], cells[:1], cells[1:], cells[None], cells[:, None], cells.T])
    else:
        cells = random.choice([cells[None], cells[None][:0]])
    return data | {name: cells.tolist()}
