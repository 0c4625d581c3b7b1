"""What the tests of the library and its packages share: the build's headers, objects and symbols."""
import functools
import json
import re
import subprocess
import unittest
from pathlib import Path

import harness
from harness import BUILD, SOURCE

CC = harness.setting("CMAKE_C_COMPILER")
RECORDER_HEADERS = {"devices.h", "mark.h", "query.h", "record.h"}
ALL_HEADERS = sorted((SOURCE / "include/oatrace").glob("*.h"))
HEADERS = [path for path in ALL_HEADERS if harness.RECORDER or path.name not in RECORDER_HEADERS]

plain_build_only = unittest.skipIf(harness.SANITIZE, "sanitizers add symbols, data and libraries of their own")


def output_of(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, text=True, stdout=subprocess.PIPE,
                          **options).stdout


@functools.cache
def compiled():
    """Each source file's object, for the library and the program."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    found = ((entry, re.search(r" -o (\S*CMakeFiles/oatrace(_objects)?\.dir/\S+)", entry["command"]))
             for entry in commands)
    return {Path(entry["file"]): Path(entry["directory"], match[1]) for entry, match in found if match}


def objects(*folders):
    roots = [BUILD / folder if folder == "generated" else SOURCE / folder for folder in folders]
    return [path for source, path in compiled().items() if any(root in source.parents for root in roots)]


def symbols(*arguments):
    """The names that nm lists, without their versions."""
    rows = (line.split() for line in output_of("nm", "-P", *arguments).splitlines() if not line.endswith(":"))
    return {row[0].split("@")[0] for row in rows if row and row[1] != "A"}


def needed_by(paths):
    return symbols("-u", *paths) - symbols("-g", "--defined-only", *paths)


def declared_in(headers):
    """The functions that public headers declare, as the preprocessor sees them."""
    text = "".join(f'#include "{path}"\n' for path in headers if path.name != "oatrace.h")
    code = output_of(CC, "-E", "-P", "-I", SOURCE / "include", "-xc", "-", input=text)
    return set(re.findall(r'visibility\("default"\)\)\)[^(;]*?(\w+)\s*\(', code))
