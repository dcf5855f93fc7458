"""Everything that the training kernels read and write. `foldwise.booster.allocation` fills it in."""

from typing import Annotated, Any

from foldwise.inference.trees.memory import Bytes, Float32s, Float64s, Int32s, Int64s, Struct, opener

LANES = 8  # Columns in a block. They are packed into one word for each row, and scanned together.
TILE = 64  # Arrays over rows are padded to a multiple of this, with rows of no weight.
CHUNK = 4096  # Rows in one part of a task. It is fixed, so that sums do not depend on the threads.
BLOCK_WORDS = 256 * LANES * 2  # A block's cells, two words each.
ENTRY = 3 * LANES  # A bin of a stored histogram: the lanes' gradients, then hessians, then counts.
MAX_RANKED = 64  # No leaf with more rows counts as small.
MAX_CHANNELS = 4  # Gradients for each row that the splits of a shared tree are chosen on.

SQUARED, QUANTILE, TWEEDIE, LOGISTIC, SOFTMAX = range(5)

# Places in Workspace.signals, each on a cache line of its own.
UNCLAIMED, UNFINISHED, ON_DUTY = 0, 8, 16


class Rows(Struct):
    """The training or the validation rows."""

    count: int
    padded: int
    chunks: int
    codes: Bytes  # (columns, padded)
    raw: Float64s  # (outputs, padded)


class Candidate(Struct):
    """A leaf's best split within one block."""

    gain: float
    lane: int
    bin: int
    missing_right: int


class Leaf(Struct):
    start: int  # Its rows are Workspace.order[start : start + count].
    count: int
    depth: int
    slot: int  # Where the pool holds its histogram, or -1.
    low: float  # Monotone constraints keep its value between these.
    high: float
    weight: float
    gain: float  # The rest describes its best split. A gain of 0 means that there is none.
    column: int
    bin: int
    missing_right: int
    middle: float  # Halfway between the children's values.


class Block(Struct):
    lanes: int
    bins: int  # Of its widest column, the missing bin included.
    offset: int  # Within a slot of the pool.


class Workspace(Struct):
    train: Annotated[Any, Rows.reference]
    valid: Annotated[Any, Rows.reference]
    target: Float64s
    weight: Float32s  # With a mean of 1.
    has_weightless_rows: int
    column_bins: Int32s
    monotone: Float32s
    is_monotone: int

    loss: int
    quantile: float
    power: float
    target_unit: float
    outputs: int
    width: int  # Values in a leaf.
    channels: int
    gradients: Float32s  # (outputs, padded), then a shared tree's sketch, (channels, padded).
    hessians: Float32s  # (outputs, padded), then their mean for a shared tree.

    learning_rate: float
    max_step: float
    max_leaves: int
    max_depth: int
    min_samples_leaf: int
    min_child_weight: float
    l1: float
    l2: float
    min_gain: float
    subsample: float
    extra_trees: int
    seed: int

    usable: Int32s  # The columns that are not constant, those with most bins first.
    usable_count: int
    active: Int32s  # The columns of this tree, in the same order, and so in blocks.
    active_signs: Float32s  # Their monotone constraints.
    active_count: int
    turns: Int32s  # (turn_count, 2): if there are any, each round may use only the next two of these columns.
    turn_count: int
    split_column_count: int
    allowed: Int32s  # (2, lanes of all blocks): whether the built and the derived leaf may split there.
    blocks: Annotated[Any, Block.reference]
    block_count: int
    sweep_starts: Int32s  # The first block of each sweep over a leaf's rows.
    sweep_count: int
    packed: Int64s  # (blocks, padded)

    tree: int
    output: int
    magnitudes: Float64s  # (chunks, 2): sums of absolute gradients, and of hessians.
    gradient_scale: float
    hessian_scale: float
    count_mask: int
    cells: Int64s  # (channels, padded, 2)
    gathered: Int64s  # The same, for the rows of one leaf.
    scratch: Int64s  # (threads, 2 blocks of cells), all zero between uses.
    small_leaf: int
    ranks: Int64s  # (blocks, MAX_RANKED), packed like the codes.
    pool: Int32s  # (slots, slot_size)
    slot_size: int
    slot_count: int
    free_slots: Int32s
    free_count: int
    order: Int32s
    spare: Int32s
    left_counts: Int64s
    leaves: Annotated[Any, Leaf.reference]
    leaf_count: int
    built: int  # The leaf being worked on.
    derived: int  # Its sibling, whose histogram comes by subtraction, or -1.
    candidates: Annotated[Any, Candidate.reference]  # (2, blocks)
    steps: Float64s  # (leaves, width): values before the learning rate.

    threads: int
    task: int
    parts: int
    signals: Int64s

    gains: Float64s
    sizes: Int32s  # Splits in each finished tree.
    first_split: int  # Of the growing tree, within the arrays below.
    split_column: Int32s
    split_bin: Bytes
    split_missing_right: Bytes
    split_leaf: Int32s
    values: Float32s


open_workspace = opener(Workspace)
