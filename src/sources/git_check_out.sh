# shellcheck shell=sh
# In the repository $1, checks out $2: the branch of that name, or else the tag or commit.
commit=$(git -C "$1" rev-parse -q --verify "origin/$2") || commit=$2
git -C "$1" checkout -q --force --detach "$commit" --
