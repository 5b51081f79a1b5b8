import cv2
import numpy as np
import torch
import torch.nn.functional as F

from cdplab import images, learning
from cdplab.attacks import symbol_classifiers
from cdplab.channel import filters, memoryless, simulate
from cdplab.learning import devices
from cdplab.storage import models

__all__ = [
    "F",
    "cv2",
    "devices",
    "filters",
    "images",
    "learning",
    "memoryless",
    "models",
    "np",
    "simulate",
    "symbol_classifiers",
    "torch",
]
