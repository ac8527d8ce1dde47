# shellcheck shell=bash
# Sourced by each benchmark, from the top of the checkout. Needs scripts/build to have run.
source scripts/packages.sh
install_packages jq "${example_packages[@]}"

PATH=$PWD/build/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

compile_programs() {
    javac -d "$work/classes" examples/h2/*.java bench/programs/*.java
    export CLASSPATH=$work/classes:${H2_JAR:-/usr/share/java/h2.jar}
}

# Builds the native libraries of the tests in $work, and the class that calls libhabits.so.
compile_habits() {
    local library include
    include=$(dirname "$(readlink -f "$(command -v javac)")")/../include
    for library in blocks habits variable; do
        g++ -std=c++20 -O1 -shared -fPIC -Wl,-z,now -I"$include" -I"$include/linux" -o "$work/lib$library.so" \
            "tests/native/$library.cpp"
    done
    javac --release 8 -Xlint:-options -d "$work/classes" tests/java/Habits.java
}

# Runs `perfgap compare` in a fresh directory and prints its JSON.
compare() {
    local runs
    runs=$(mktemp -d -p "${KEEP_RUNS:-$work}")
    perfgap compare --out "$runs" --format json "$@" 2>"$work/log" || { cat "$work/log" >&2; return 1; }
}
