"""What can go wrong with an index. Its location repairs each of these, and runs the work again."""

from legajo.errors import StorageError


class IndexFault(StorageError):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} The records are whole, and the index is rebuilt from them. Try again.")


class DamagedIndex(IndexFault):
    """It cannot be read, and has to be built again."""


class LostVectors(IndexFault):
    """Some passages have to be embedded again. The rest is sound."""


class IndexReplaced(IndexFault):
    """Another process has started it again."""

    def __init__(self) -> None:
        super().__init__('The index was replaced while in use, as it is when two servers differ in "languages".')
