"""The C module. In pyproject.toml, setuptools still calls these settings experimental."""

from setuptools import Extension, setup

speedups = Extension(
    "backlore.text._speedups",
    ["src/backlore/text/_speedups.c"],
    optional=True,  # Without a compiler, its twins in Python do the same work.
    py_limited_api=True,
)

# One wheel serves every later Python too.
setup(ext_modules=[speedups], options={"bdist_wheel": {"py_limited_api": "cp311"}})
