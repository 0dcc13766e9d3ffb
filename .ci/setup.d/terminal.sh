apt_install bash zsh fish tmux bsdutils
