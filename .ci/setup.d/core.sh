apt_install gcc libc6-dev  # For text/_speedups.c.
