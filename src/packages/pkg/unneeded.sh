# shellcheck shell=sh
# Prints those of the packages named that nothing depends on, apart from each other.
gone=' ' before=''
until [ "$gone" = "$before" ]; do
    before=$gone
    for name; do
        case $gone in *" $name "*) continue ;; esac
        dependents=$(pkg query %rn "$name")
        for dependent in $dependents; do
            case $gone in *" $dependent "*) ;; *) continue 2 ;; esac
        done
        gone="$gone$name "
    done
done
echo "unneeded:$gone"
