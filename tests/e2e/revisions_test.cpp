// `compare --refs` and `bisect`, on small histories whose cost is a count of Ruby's objects.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/shell.h"

namespace perfgap::revisions_test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class Revisions : public testing::Test {
protected:
    // In the repository `shop`. `save N MESSAGE` commits a program that makes N thousand objects.
    test::Outcome run(const std::string& script) const {
        return shell.run(R"sh(
            export XDG_CACHE_HOME=$PWD/cache XDG_STATE_HOME=$PWD/state HOME=$PWD GIT_CONFIG_NOSYSTEM=1 root=$PWD
            git config --global user.name test; git config --global user.email test@example.org
            git config --global init.defaultBranch main; git config --global protocol.file.allow always
            program() { printf 'def pack\n  %d.times { Array.new(3) }\nend\n1000.times { pack }\n' "$1" >shop.rb; }
            save() { program "$1"; echo $RANDOM$RANDOM >"note-$(git branch --show-current | tr -cd a-z)"; git add -A; git commit -qm "${2:-work}"; }
            state() { git status --porcelain --ignored; git stash list; git worktree list; find .git -type f -exec md5sum {} + | sort; }
            [ -d shop ] || git init -q shop
            cd shop
        )sh" + script);
    }

    std::string hash_of(const std::string& name) const { return run("git rev-parse " + name).out.substr(0, 40); }

    json bisect(const std::string& options = "") const {
        return run("perfgap bisect good HEAD 'ruby shop.rb' --metric allocated_objects --format json " + options)
            .json();
    }

    test::Shell shell;
};

constexpr const char* quickly = " --metric allocated_objects --runs 2 --no-profile";

TEST_F(Revisions, ComparesWithTheWorkingTreeAndLeavesTheRepositoryAsItWas) {
    const test::Outcome outcome = run(R"sh(
        save 200; echo built >.gitignore; save 200; echo 1 >stashed; git stash -qu; program 300; git add shop.rb; program 900
        echo 'load "./shop.rb"' >untracked.rb
        state >../before
        perfgap compare --refs main --build 'cp shop.rb built' 'ruby built' --metric cpu --format json >/dev/null
        perfgap compare --refs main 'ruby shop.rb' --out ../runs --metric cpu --runs 5 --format json
        state | diff ../before - >&2)sh");
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    const json cause = outcome.json()["tables"]["causes"][0];
    EXPECT_EQ(cause["name"], "Object#pack");
    EXPECT_EQ(cause["file"], "shop.rb");
    EXPECT_EQ(cause["diff"], "- 200.times { Array.new(3) }\n+ 900.times { Array.new(3) }");
    const std::string report = run("rm -r ../cache; perfgap report ../runs --format markdown").out;
    EXPECT_THAT(report, HasSubstr("  ```diff\n  - 200.times"));
    EXPECT_THAT(report, HasSubstr("the working tree"));
}

TEST_F(Revisions, AFailureNamesItsRevision) {
    const test::Outcome outcome = run(fmt::format(
        "save 1; echo 'exit 3' >shop.rb; git commit -qam broken; perfgap compare --refs HEAD~ HEAD 'ruby shop.rb' {}",
        quickly));
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, HasSubstr(fmt::format("B at HEAD ({}) failed", hash_of("HEAD").substr(0, 8))));
}

TEST_F(Revisions, BuildsEachCommitOnceInFoldersOfOneLength) {
    const test::Outcome outcome = run(fmt::format(R"sh(
        mkdir sub; echo 1 >sub/file; save 1; save 2; cd sub
        for build in 'pwd >>$root/built' 'pwd >>$root/built' 'pwd >>$root/built; true'; do
            perfgap compare --refs HEAD~ HEAD --build "$build" 'ruby ../shop.rb' {} >/dev/null
        done
        awk '{{ print length }}' $root/built | uniq -c; sort -u $root/built | grep -c /sub$)sh",
                                                  quickly));
    EXPECT_THAT(outcome.out, testing::MatchesRegex(" *4 [0-9]+\n4\n")) << outcome.err;
}

TEST_F(Revisions, ItsOwnOutputsAreNoPartOfTheWorkingTree) {
    const test::Outcome outcome = run(fmt::format(R"sh(
        save 1; echo new >file
        for round in 1 2; do
            perfgap compare --refs HEAD --build 'echo >>$root/built' 'ruby shop.rb' {} --out runs --html page.html >&2
        done; wc -l <$root/built)sh",
                                                  quickly));
    EXPECT_EQ(outcome.out, "2\n") << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("Resuming"));
}

TEST_F(Revisions, BuildsAgainWhenAScriptOutsideTheRepositoryChanges) {
    const test::Outcome outcome = run(fmt::format(R"sh(
        save 1
        for word in one two; do
            echo "echo $word >>$root/built" >$root/build.sh
            perfgap compare --refs HEAD HEAD --build "sh $root/build.sh" 'ruby shop.rb' {} >/dev/null
        done; cat $root/built)sh",
                                                  quickly));
    EXPECT_EQ(outcome.out, "one\ntwo\n") << outcome.err;
}

TEST_F(Revisions, SaysWhatIsWrong) {
    run("save 1; save 2; save 3; git clone -q --depth 1 file://$PWD ../shallow");
    const auto complaint = [&](const std::string& command) {
        const test::Outcome outcome = run(command);
        EXPECT_EQ(outcome.exit_code, 1) << command;
        return outcome.err;
    };
    EXPECT_THAT(complaint("perfgap compare --refs nowhere true"), HasSubstr("'nowhere' is no commit"));
    EXPECT_THAT(complaint("perfgap compare --refs -- --all true"), HasSubstr("'--all' is no commit"));
    EXPECT_THAT(complaint("perfgap compare --refs HEAD~ --build 'echo no compiler; exit 3' true"),
                testing::AllOf(HasSubstr("the build of HEAD~ ("), HasSubstr("no compiler")));
    EXPECT_THAT(complaint("perfgap bisect HEAD HEAD~ true"), HasSubstr("name the older one first"));
    EXPECT_THAT(complaint("cd ../shallow; perfgap compare --refs HEAD~ true"), HasSubstr("the clone is shallow"));
    EXPECT_THAT(complaint("cd ..; GIT_CEILING_DIRECTORIES=$(dirname $PWD) perfgap compare --refs HEAD true"),
                HasSubstr("not a git repository"));
    EXPECT_EQ(
        run("cd ../shallow; program 9; perfgap compare --refs HEAD 'ruby shop.rb'" + std::string(quickly)).exit_code,
        0);
}

TEST_F(Revisions, ACommandThatRunsTheCheckoutOnBothSidesPassesNoGate) {
    const test::Outcome outcome = run(fmt::format(
        "save 1; save 900; perfgap compare --refs HEAD~ \"ruby $PWD/shop.rb\" --fail-if-worse 5% {}", quickly));
    EXPECT_EQ(outcome.exit_code, 4);
    EXPECT_THAT(outcome.out, HasSubstr("ran no code of its own build"));
}

TEST_F(Revisions, AnInterruptedBuildIsNotUsedLater) {
    const test::Outcome outcome = run(fmt::format(R"sh(
        save 1; state >../before
        build='touch $root/began; [ -e $root/go ] || sleep 100; touch whole'
        perfgap compare --refs HEAD --build "$build" true & until [ -e ../began ]; do sleep 0.05; done
        kill $!; wait $! || echo "exit $?"
        state | diff ../before -; touch ../go
        perfgap compare --refs HEAD --build "$build" 'test -e whole && ruby shop.rb' {} >/dev/null)sh",
                                                  quickly));
    EXPECT_EQ(outcome.out, "exit 143\n");
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
}

TEST_F(Revisions, TakesSubmodulesAsTheyAreInEachRevision) {
    const json report = run(fmt::format(R"sh(
        git init -q ../library; (cd ../library; save 100)
        git submodule -q add ../library vendor; save 1
        (cd vendor; program 200)
        perfgap compare --refs HEAD 'ruby --disable-gems vendor/shop.rb' {} --format json)sh",
                                        quickly))
                            .json();
    const json objects = test::find_row(report, "metrics", "metric", "allocated_objects");
    EXPECT_NEAR(objects["b"].get<double>() - objects["a"].get<double>(), 100'000, 1000);
}

TEST_F(Revisions, BisectStepsRoundBrokenCommitsAndKeepsTheirWordsText) {
    run(R"sh(
        save 100; git tag good
        for i in $(seq 20); do
            [ $i = 9 ] && touch broken; [ $i = 12 ] && rm broken
            if [ $i = 15 ]; then save 400 '$(touch $root/ran) <b>'$'\033[2J'; git tag culprit; else save $((i < 15 ? 100 : 400)); fi
        done)sh");
    const std::string options = "--build 'echo >>$root/builds; ! test -e broken' --out ../search";
    const json found = bisect(options);
    EXPECT_EQ(found["summary"]["commit"], hash_of("culprit"));
    EXPECT_GT(found["summary"]["probability"], 0.95);
    EXPECT_EQ(test::find_row(found, "steps", "commit", hash_of("culprit~"))["state"], "good");
    EXPECT_EQ(test::find_row(found, "steps", "commit", hash_of("culprit"))["state"], "bad");
    EXPECT_THAT(found["tables"]["steps"].dump(), HasSubstr("skipped"));

    const std::string launches = run("cat ../search/launches.json").out;
    const test::Outcome again = run("perfgap bisect good HEAD 'ruby shop.rb' --metric allocated_objects " + options);
    EXPECT_THAT(again.out, HasSubstr("The gap came with " + hash_of("culprit").substr(0, 8) + " \"$(touch"));
    EXPECT_THAT(again.out + again.err, Not(HasSubstr("\033")));
    EXPECT_EQ(run("cat ../search/launches.json").out, launches);
    EXPECT_FALSE(exists(shell.path() / "ran"));
}

TEST_F(Revisions, BisectGoesIntoTheBranchOfAMerge) {
    run(R"sh(
        save 100; git tag good; git switch -qc side
        save 100; save 400; git tag culprit; save 400; save 400
        git switch -q main; save 100; save 100; git merge -q --no-edit side; save 400; save 400)sh");
    const json found = bisect("--no-profile");
    EXPECT_EQ(found["summary"]["commit"], hash_of("culprit"));
    EXPECT_THAT(found["summary"]["headline"].dump(), HasSubstr("It was merged by " + hash_of("HEAD~2").substr(0, 8)));
}

TEST_F(Revisions, BisectNamesNoCommitWithoutAStep) {
    run("save 100; git tag good; save 100; save 100");
    EXPECT_EQ(bisect("--no-profile")["summary"]["commit"], nullptr);
    run("for i in $(seq 12); do save $((100 + 10 * i)); done");
    const json drift = bisect("--no-profile");
    EXPECT_EQ(drift["summary"]["commit"], nullptr);
    EXPECT_THAT(drift["summary"]["headline"].dump(), HasSubstr("many small steps"));
}

TEST_F(Revisions, ThePullRequestScriptWritesOneCommentAndKeepsTheGate) {
    shell.write("gh",
                "#!/bin/sh\necho \"$@\" >>$root/calls\ncase \"$*\" in *--paginate*) cat $root/comments ;; esac\n");
    const std::string script = (test::source_dir() / "scripts/pull-request").string();
    const test::Outcome outcome = run(fmt::format(R"sh(
        save 100; save 300; chmod +x ../gh; touch ../comments
        export PATH=$root:$PATH GITHUB_REPOSITORY=shop/shop PULL_REQUEST=7 BASE=HEAD~ COMMAND='ruby shop.rb' FAIL_IF_WORSE=3% \
            OPTIONS='--metric cpu,allocated_objects --no-profile' GITHUB_STEP_SUMMARY=$root/summary RUNNER_TEMP=$root
        '{0}' >/dev/null || echo "exit $?"; echo 41 >../comments; '{0}' >/dev/null || echo "exit $?")sh",
                                                  script));
    EXPECT_EQ(outcome.out, "exit 3\nexit 3\n") << outcome.err;
    EXPECT_THAT(read_file(shell / "calls"), testing::AllOf(HasSubstr("POST repos/shop/shop/issues/7/comments"),
                                                           HasSubstr("PATCH repos/shop/shop/issues/comments/41")));
    EXPECT_THAT(read_file(shell / "summary"), HasSubstr("Gate failed"));
}

}  // namespace
}  // namespace perfgap::revisions_test
