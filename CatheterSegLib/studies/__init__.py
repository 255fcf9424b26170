"""The experiments of the two papers, as presets that run on any folder of cases."""

from .running import run_studies
from .setting import Setting
from .table import STUDIES

__all__ = ["STUDIES", "Setting", "run_studies"]
