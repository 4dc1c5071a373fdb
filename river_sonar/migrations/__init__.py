"""Converters for what earlier releases stored. They run on loading, each to the next format.

Importing this package lets files and pickles of those formats open.
"""

from .. import records
from . import format1, format2

records.CONVERTERS.update({1: format1.convert, 2: format2.convert})
format1.register_old_modules()
format2.register_old_classes()
