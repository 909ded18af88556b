"""A mitmdump session. The scripts that `warcsieve init` writes import it by this name."""
