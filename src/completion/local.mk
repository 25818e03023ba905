bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = src/completion/tprof.bash
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = src/completion/_tprof
