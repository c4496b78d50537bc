"""Plain cross-entropy on the shared encoder: the control for every other flat method."""

from labelspace.methods.base.flat import FlatMethod


class CrossEntropy(FlatMethod):
    pass
