"""An optimiser's step on some rows of a table."""

from typing import Literal, get_args

from sylvite import _core
from sylvite._arguments import integer, one_of, real
from sylvite._arrays import Call
from sylvite._context import Context
from sylvite._shapes import Shape, Symbols

Rule = Literal["sgd", "adagrad", "rowwise_adagrad", "adam"]
RULES: dict[str, int] = {rule: number for number, rule in enumerate(get_args(Rule))}


def update_rows(
    weight: object,
    indices: object,
    values: object,
    lr: float,
    *,
    rule: Rule = "sgd",
    squares: object = None,
    momentum: object = None,
    eps: float | None = None,
    betas: tuple[float, float] = (0.9, 0.999),
    weight_decay: float = 0.0,
    decoupled_weight_decay: bool = False,
    maximize: bool = False,
    steps_taken: int = 0,
    seed: int = 0,
    context: Context | None = None,
) -> None:
    """In place, steps weight[indices] down its gradient, `values`. None stands for every row.

    No index may repeat. `squares` and `momentum` are the rule's state, and are updated too.
    """
    call = Call(weight, context)
    beta1, beta2 = betas
    _core.update_rows(
        call.write("weight", weight),
        None if indices is None else call.read("indices", indices),
        call.read("values", values),
        None if squares is None else call.write("squares", squares),
        None if momentum is None else call.write("momentum", momentum),
        real("lr", lr),
        one_of("rule", rule, RULES),
        None if eps is None else real("eps", eps),
        real("betas[0]", beta1),
        real("betas[1]", beta2),
        real("weight_decay", weight_decay),
        bool(decoupled_weight_decay),
        bool(maximize),
        integer("steps_taken", steps_taken),
        integer("seed", seed, bits=65) % 2**64,
        call.runner,
    )


def update_rows_shape(
    weight: object,
    indices: object,
    values: object,
    *,
    rule: Rule = "sgd",
    squares: object = None,
    momentum: object = None,
) -> Shape:
    symbols = Symbols()

    def optional(name: str, array: object) -> _core.Array | None:
        return None if array is None else symbols.read(name, array)

    inferred = _core.update_rows_shape(
        symbols.read("weight", weight),
        optional("indices", indices),
        symbols.read("values", values),
        optional("squares", squares),
        optional("momentum", momentum),
        one_of("rule", rule, RULES),
    )
    return symbols.shape(inferred)
