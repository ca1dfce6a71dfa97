"""Two ways to multiply by the transpose of the weights, whose vectors run the wrong way."""

from hookprop.engine.codegen.llvm import Index, Vector
from hookprop.engine.codegen.product import Finish
from hookprop.engine.codegen.writer import KernelWriter, Matrix


def _halving(lanes: int) -> list[int]:
    return [lanes >> level for level in range(1, lanes.bit_length())]


def transpose_into(
    code: KernelWriter, target: Matrix, source: Matrix, rows: int, columns: int
) -> None:
    """Transpose square blocks in registers. Worth it when a batch reuses the result."""
    lanes = code.lanes
    for top in code.range(0, rows, lanes):
        for left in code.range(0, columns, lanes):
            corner = source.corner(top, left)
            block = [corner[min(i, rows - 1), 0] for i in range(lanes)]
            for gap in _halving(lanes):
                low = [j - gap + lanes if j & gap else j for j in range(lanes)]
                high = [j + lanes if j & gap else j + gap for j in range(lanes)]
                for i in (i for i in range(lanes) if not i & gap):
                    a, b = block[i], block[i + gap]
                    block[i], block[i + gap] = code.shuffle(a, b, low), code.shuffle(a, b, high)
            corner = target.corner(left, top)
            for j in range(min(lanes, columns)):
                corner[j, 0] = block[j]


def _sum_each(code: KernelWriter, vectors: list[Vector]) -> Vector:
    """A vector whose lane i is the sum of the lanes of `vectors[i]`."""
    lanes = code.lanes
    for gap in _halving(lanes):
        stay = [j + lanes if j & gap else j for j in range(lanes)]
        cross = [j - gap + lanes if j & gap else j + gap for j in range(lanes)]
        vectors = [
            code.apply("add", code.shuffle(a, b, stay), code.shuffle(a, b, cross))
            for a, b in zip(vectors[:gap], vectors[gap:], strict=True)
        ]
    return vectors[0]


def product_with_rows(
    code: KernelWriter, left: Matrix, right: Matrix, finish: Finish, *, depth: int, columns: int
) -> None:
    """Compute `left @ right.T` as dot products. For a few rows it is cheaper than transposing."""
    lanes = code.lanes
    in_whole_vectors, whole_blocks = depth - depth % lanes, columns - columns % lanes

    def block(top: Index, height: int) -> None:
        for row in code.range(*code.own_rows):
            sums = [code.local() for _ in range(lanes)]
            for cell in sums:
                cell.store(code.constant(-0.0))
            for first, last in ((0, in_whole_vectors), (in_whole_vectors, depth)):
                for k in code.range(first, last, lanes, unroll=4):
                    factor, strip = left[row, k], right.corner(top, k)
                    for i, cell in enumerate(sums[:height]):
                        total = code.accumulate(factor, strip[i, 0], cell.load())
                        cell.store(code.first_lanes(last - first, total, cell.load()))
            finish(row, top, _sum_each(code, [cell.load() for cell in sums]))

    for top in code.range(0, whole_blocks, lanes):
        block(top, lanes)
    if columns % lanes:
        block(whole_blocks, columns % lanes)
