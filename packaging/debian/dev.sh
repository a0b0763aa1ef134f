# shellcheck shell=bash
# The commands of ./dev that make and test the Debian packages.
