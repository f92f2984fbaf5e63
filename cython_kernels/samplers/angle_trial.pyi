from cython_kernels.samplers.split import Split

class AngleTrial:
    def __init__(self, transition: Split, draw_cost: float) -> None: ...
