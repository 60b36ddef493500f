# shellcheck shell=bash
# What `lab test --quick` runs. The program's source chooses the sample, so each change to it tries other cases, and
# the same commit always tries the same.

# One in this many of the lines of long-scenarios.txt is run.
ONE_IN=20

sample_seed() { echo $((16#$(git -C "$HERE" rev-parse HEAD:src | cut -c1-7))); }

# Prints the arguments that skip the other long scenarios, one a line.
skipped_scenarios() {
  grep '^[a-z]' "$HERE/long-scenarios.txt" | awk -v seed="$LAB_SEED" -v one_in=$ONE_IN \
    '(NR + seed) % one_in { print "--skip=scenarios::" $0 }'
}
