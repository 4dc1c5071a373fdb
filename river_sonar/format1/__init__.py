from ..migrations.format1 import register_old_modules as register_old_modules
