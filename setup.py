"""The C module. In pyproject.toml, setuptools still calls these settings experimental."""

from tempfile import TemporaryDirectory

from setuptools import Extension, setup

speedups = Extension(
    "backlore.text._speedups",
    ["src/backlore/text/_speedups.c"],
    optional=True,  # Without a compiler, its twins in Python do the same work.
    py_limited_api=True,
)

# In ./build, the modules of an earlier checkout would stay, and be found by their names.
with TemporaryDirectory() as scratch:
    options = {
        "build": {"build_base": scratch},
        "bdist_wheel": {"py_limited_api": "cp311"},  # One wheel for every later Python too.
    }
    setup(ext_modules=[speedups], options=options)
