# shellcheck shell=bash
# Sourced by run-commands. Makes the files that the manual's commands name, and shortens what would take minutes.
: "${here:?}"
program=$(command -v perfgap)
HOTSPOT=$(realpath "$(dirname "$(realpath "$(command -v java)")")/..")
export A='java -jar old.jar' B='java -jar new.jar' HOTSPOT OPENJ9=${PERFGAP_OPENJ9_HOME:-$HOTSPOT}

make_programs() {
    local name side
    jar --create --file app.jar --main-class Documented -C "$CLASSPATH" .
    for name in old new old-benchmarks new-benchmarks; do ln app.jar $name.jar; done
    echo 'kept = Array.new(300_000) { |i| "word #{i}" }; 2.times { GC.start }' >app.rb
    for side in old new; do
        mkdir -p $side/bin && cp "$here/server" $side/bin
        echo 'puts "ops/s #{rand(1000..1010)}"' >$side/bench.rb
    done
    # The guide's batch programs are the real examples, with less to do.
    CLASSPATH+=:classes:/usr/share/java/h2.jar
    javac -d classes "$here"/../../examples/{h2,leak}/*.java
    sed 's/20_000/200/' "$here/../../examples/ruby/invoices.rb" >invoices.rb
    java Steady 3000 >steady.log &
    jvm=$!
    trap 'kill $jvm' EXIT
    until grep -qs ready steady.log; do sleep 0.05; done
}

make_profiles() {
    mkdir kept
    "$program" record -e cpu,alloc,live,malloc --interval 200us -o kept/app.pgr -- java -Dwords=10000000 -jar app.jar
    "$program" convert kept/app.pgr -o app.jfr
    cp "$here/../profile/files/vernier-wall.json.gz" vernier.json.gz
    local name
    for name in old1 old2 new1 new2; do cp kept/app.pgr $name.pgr; done
    for name in old-1 new-1 before after; do cp app.jfr $name.jfr; done
    for name in a1 a2 b1 b2; do printf 'seconds,footprint_kb\n1.5,%s\n1.6,900\n' $RANDOM >$name.csv; done
    echo '{"results": [{"command": "a", "times": [1.0, 1.1, 1.2]}]}' | tee before.json >after.json
    for name in runs other-machine; do "$program" compare "$A" "$B" --runs 2 --no-profile --out $name; done
}

make_dumps() {
    java -XX:+UseSerialGC -Xmn200m Pantry
    cp live.hprof early.hprof && cp all.hprof late.hprof
    cp all.hprof jshell.hprof && cp live.hprof kept/app.hprof
    ruby -robjspace -e 'ObjectSpace.trace_object_allocations_start; kept = Array.new(100) { +"word" }
        File.open("heap.json", "w") { |file| ObjectSpace.dump_all(output: file) }'
}

make_history() {
    local tag
    git init -qb main history
    for tag in v1.2 v1.3; do
        git -C history -c user.name=test -c user.email=test@example.org commit -q --allow-empty -m $tag
        git -C history tag $tag
    done
    mkdir tools
    printf '#!/bin/sh\nmkdir target && cp "%s/app.jar" target\n' "$PWD" >tools/mvn
    chmod +x tools/mvn
    PATH=$PWD/tools:$PATH
}

perfgap() {
    local brief=() address
    case "$*" in
        compare*--load*) brief=(--runs 1 --no-profile --warmup 0s --duration 1s) ;;
        compare*--runs*) brief=(--runs 3 --no-profile) ;;
        compare* | bisect*) brief=(--runs 2 --no-profile) ;;
        *--pid*) brief=(--duration 0.5s) ;;
        "codecache bench"*) brief=(--methods 8 --groups "1,2") ;;
        codecache*--from*) brief=(--from 0s) ;;
        open*) exec {address}< <(exec "$program" "$@" --no-browser) && read -r -u "$address" && kill $!; return ;;
    esac
    "$program" "$@" "${brief[@]}"
}
gh() { cat; }
perf() { printf 'java 7 1.000000: 250000 cpu-clock:\n\t  1234 main+0x1 (/usr/bin/java)\n\n'; }

run_on_stand_ins() {
    local command dump address=''
    # An earlier command may have replaced these, and a dump is never overwritten.
    cp kept/app.pgr kept/app.hprof . && cp app.hprof app.dmp
    [[ $1 != *"heap dump"* ]] || rm -f app.*hprof* app.dmp app.phd
    if [[ $1 == *0x* && $1 =~ [a-z]+\.hprof ]]; then
        dump=${BASH_REMATCH[0]}
        address=$("$program" heap instances "$dump" Jar --state live --limit 1 --format csv | grep -o '^0x[0-9a-f]*')
    fi
    command=$(sed -E "s/(--pid|dump) (PID|[0-9]+)/\1 $jvm/; s/0x[0-9a-f]+/$address/
        s,/opt/ruby-[0-9.]+/bin/ruby( --yjit)?,ruby,g; s/bundle exec puma/ruby app.rb/
        s/Bookshop [0-9]+/Bookshop 1/g; s/Storefront [0-9]+/Storefront 200/; s,Shop (.port.) /tmp,Documented --port \1,g
        s,/orders,/,; s/com.shop.Customer/Jar/; s/--by vmtarget/--by method/" <<<"$1")
    [[ $command != *--refs* && $command != *bisect* ]] || command="cd history && export XDG_CACHE_HOME=$PWD/cache && $command"
    (set -o pipefail && eval "$command")
}

make_programs
make_history
make_profiles >/dev/null
make_dumps >/dev/null
