"""Keeping the workspace whole."""

from legajo.operations.copies import CopyOperations
from legajo.operations.doctor import DoctorOperations
from legajo.operations.forgetting import ForgettingOperations
from legajo.operations.note_files import NoteFileOperations


class UpkeepOperations(CopyOperations, ForgettingOperations, DoctorOperations, NoteFileOperations):
    pass
