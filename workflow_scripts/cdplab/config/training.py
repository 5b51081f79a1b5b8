"""How a network is trained."""

from typing import Annotated, Literal

from pydantic import Field

from cdplab.config.spec import Spec

Count = Annotated[int, Field(ge=1, le=1_000_000)]
LearningRate = Annotated[float, Field(gt=0, le=10)]
Width = Annotated[int, Field(ge=1, le=512)]
CropSide = Annotated[int, Field(ge=8, le=1024)]


class TrainingSpec(Spec):
    """The settings that every network shares. Each method has its own defaults."""

    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    """AdamW decays weights by 0.01, and SGD has a momentum of 0.9."""
    learning_rate: LearningRate = 1e-3
    """The rate, or its peak in a cycle."""
    schedule: Literal["one_cycle", "constant"] = "one_cycle"
    """How the rate moves over training."""
    epochs: Count = 10
    """Rounds of training, each followed by validation. The best round's weights are kept."""
    steps_per_epoch: Count | None = 100
    """Batches in an epoch; `null` makes it one pass over the training data."""
    batch_size: Count = 16
    """Samples in a batch."""
    patience: Count | None = None
    """Stops early after this many epochs with no better validation loss."""
    precision: Literal["auto", "float32"] = "auto"
    """`auto` computes in bfloat16 where the hardware is built for it."""
