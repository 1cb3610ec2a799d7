"""What a library may do as it is imported, which happens once in a process."""

import subprocess
import sys
import uuid

ID = uuid.uuid4()
VERSION = subprocess.check_output([sys.executable, "-V"])
