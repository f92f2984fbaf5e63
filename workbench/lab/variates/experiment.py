"""`kind: variates`."""

from math import prod

from workbench import limits
from workbench.errors import InputError
from workbench.lab.study import Inputs
from workbench.lab.variates.comparison import Comparison
from workbench.lab.variates.generators import stream_for
from workbench.lab.variates.planning import Config, choices_of, default_choices, runs_of, subject_of
from workbench.lab.variates.texts import Texts
from workbench.language.nodes import ELEMENT_BYTES

__all__ = ["Config", "prepare"]


def prepare(config: Config, inputs: Inputs) -> Comparison:
    texts, methods, generators = Texts(inputs), choices_of(config, "method"), choices_of(config, "generator")
    if max(len(methods), 1) * max(len(generators), 1) > limits.VARIATE_RUNS:
        raise InputError(
            f"Methods times generators is past the limit of {limits.VARIATE_RUNS}.", key=("methods",)
        )
    subject = subject_of(config, methods, texts)
    if subject is None and not generators:
        generators = default_choices("fast")
    streams = [stream_for(each, inputs.seed) for each in generators]
    methods = methods or (default_choices("auto") if streams else default_choices("auto", "numpy"))
    runs = [] if subject is None else runs_of(subject, methods, streams, texts, config.size)
    labels = [stream.label for stream in streams] + [run.label for run in runs]
    for label in labels:
        if labels.count(label) > 1 or label.startswith("plots/"):
            raise InputError(f"The label `{label}` is taken. Choose another.", key=methods[0].key)
    stored = config.size * (3 * len(streams) + sum(prod(run.shape) for run in runs))
    if stored > limits.ARRAY_ELEMENTS:
        cause = f"This would store more than the limit of {limits.ARRAY_ELEMENTS:,} numbers. Lower `size`."
        raise InputError(cause, key=("size",))
    limits.require_memory(ELEMENT_BYTES * stored, "The draws", "Lower `size`.", ("size",))
    return Comparison(streams, runs, subject, config.size, list(texts.notices), texts.columns)
