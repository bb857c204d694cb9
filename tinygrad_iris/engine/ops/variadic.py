"""An op whose inputs share one rule."""

from collections.abc import Iterable, Sequence

from ..op import Array, Op, Options


class Variadic(Op):
    """An op with any number of inputs, and one rule that returns a list of all their gradients."""

    def vjps(
        self, wanted: Iterable[int], g: Array, out: Array, args: Sequence[Array], options: Options
    ) -> dict[int, Array]:
        gradients = self.rules[0](g, out, *args, **options)
        return {position: gradients[position] for position in wanted}
