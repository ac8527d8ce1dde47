// Two builds of one program, compared from the commands to the table `causes`.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/shell.h"

namespace perfgap::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class Causes : public testing::Test {
protected:
    // `source` has "@@" where the sides differ. Returns the first cause.
    json compare(const std::string& file, const std::string& source, const std::string& a, const std::string& b,
                 const std::string& options = "--metric cpu", const std::string& arguments = "") const {
        const bool is_java = file.ends_with(".java");
        shell.run("mkdir a b");
        for (const auto& [side, text] : {std::pair("a/", a), std::pair("b/", b)}) {
            shell.write(side + file, std::string(source).replace(source.find("@@"), 2, text));
            if (is_java) shell.run(fmt::format("javac {}{}", side, file));
        }
        const auto command = [&](char side) {
            return is_java ? fmt::format("'java -cp {} Mill {}'", side, arguments)
                           : fmt::format("'ruby {}/mill.rb {}'", side, arguments);
        };
        return shell
            .run(fmt::format("perfgap compare {} {} --runs 5 {} --out runs --format json", command('a'), command('b'),
                             options))
            .json()["tables"]["causes"][0];
    }

    std::string report() const { return shell.run("perfgap report runs").out; }

    Shell shell;
};

TEST_F(Causes, AChangedMethodThatIsInlinedGetsItsTimeItsLineAndItsCalls) {
    const json cause = compare("Mill.java", R"(class Mill {
        static long stamp(long x) {
            for (int i = 0; i < @@; i++) x = (x ^ x >>> 29) * 0x9E3779B97F4A7C15L + i;
            return x;
        }
        public static void main(String[] args) {
            long x = 1;
            for (int i = 0; i < 100_000; i++) x = stamp(x + String.valueOf(i).length());
            System.out.println(x);
        }
    })",
                               "200", "2000");
    EXPECT_EQ(cause["name"], "Mill.stamp");
    EXPECT_EQ(cause["changed"], true);
    EXPECT_EQ(cause["file"], "Mill.java");
    EXPECT_EQ(cause["line"], 3);
    EXPECT_EQ(cause["calls_a"], 100'000);
    EXPECT_EQ(cause["calls_b"], 100'000);
    EXPECT_GT(cause["share_pct"], 60);

    const std::string text = report();
    EXPECT_THAT(text, HasSubstr("Mill.stamp, Mill.java:3, changed in B"));
    EXPECT_THAT(text, HasSubstr("Called as often as before"));
    EXPECT_LE(std::ranges::count(text, '\n'), 25);
}

TEST_F(Causes, AChangeThatIsNotOnTheCostlyStackIsFoundByTheFieldThatItWrites) {
    const json cause = compare("mill.rb", R"(class Mill
      def rates = @rates ||= Array.new(3000) { |i| i * 3 }
      def close = @@
      def price(i) = rates[i % 3000]
    end
    mill = Mill.new
    2000.times { |i| mill.price(i); mill.close })",
                               "nil", "(@rates = nil)");
    EXPECT_EQ(cause["name"], "Mill#close");
    EXPECT_EQ(cause["where"], "Mill#rates");
    EXPECT_THAT(report(), HasSubstr("adds a write to @rates"));
}

TEST_F(Causes, AWaitIsFollowedToTheThreadThatHoldsUpTheWorkAndIdleThreadsAreNot) {
    const json cause = compare("Mill.java", R"(class Mill {
        static void pause(int milliseconds) { java.util.concurrent.locks.LockSupport.parkNanos(milliseconds * 1_000_000L); }
        static Object backOff() throws Exception { Thread.sleep(Integer.getInteger("nap", @@)); return null; }
        public static void main(String[] args) throws Exception {
            for (int i = 0; i < 20; i++) {
                Thread idle = new Thread(() -> { while (true) pause(50); });
                idle.setDaemon(true);
                idle.start();
            }
            var pool = java.util.concurrent.Executors.newFixedThreadPool(3);
            for (int i = 0; i < 10; i++) pool.submit(Mill::backOff).get();
            pool.shutdown();
        }
    })",
                               "1", "60", "--no-follow-up");
    EXPECT_EQ(cause["name"], "Mill.backOff");
    EXPECT_EQ(cause["kind"], "sleep");
    EXPECT_NEAR(cause["delta"], 0.59, 0.15);

    const json all = shell.run("perfgap report runs --format json").json();
    EXPECT_NEAR(find_row(all, "elapsed", "name", "sleeps")["delta"], 0.59, 0.15);
    double parts = 0;
    for (const json& part : all["tables"]["elapsed"]) parts += part["b"].get<double>();
    EXPECT_NEAR(parts, find_row(all, "metrics", "metric", "wall")["b"], 1e-4);
}

TEST_F(Causes, AWaitOfRubyIsChargedToTheMethodThatWaits) {
    const json cause = compare("mill.rb", R"(def upstream(pipe) = pipe.wait_readable(@@)
      require 'io/wait'
      Thread.new { Queue.new.pop }
      pipe, _open = IO.pipe
      10.times { upstream(pipe) })",
                               "0.001", "0.05", "--no-follow-up");
    EXPECT_EQ(cause["name"], "Object#upstream");
    EXPECT_EQ(cause["kind"], "io");
    EXPECT_NEAR(cause["delta"], 0.49, 0.12);
}

TEST_F(Causes, AnExplicitCollectionIsChargedToItsCaller) {
    const json cause = compare("Mill.java", R"(class Mill {
        static final int[][] KEPT = new int[500_000][1];
        static void release() { @@ }
        public static void main(String[] args) { for (int i = 0; i < 15; i++) release(); }
    })",
                               "", "System.gc();", "--no-follow-up");
    EXPECT_EQ(cause["name"], "Mill.release");
    EXPECT_EQ(cause["kind"], "gc");
    EXPECT_GT(find_row(shell.run("perfgap report runs --format json").json(), "metrics", "metric", "gc_pause_max")["b"],
              0.001);
}

TEST_F(Causes, ASlowStartIsChargedToTheInitialiser) {
    const json cause = compare("Mill.java", R"(class Mill {
        static class Rates {
            static int vat = 20;
            static { try { Thread.sleep(@@); } catch (InterruptedException e) { vat = 0; } }
        }
        public static void main(String[] args) throws Exception {
            int backlog = Rates.vat;
            try (var port = new java.net.ServerSocket(Integer.parseInt(args[0]), backlog, java.net.InetAddress.getLoopbackAddress())) {
                Thread.sleep(60_000);
            }
        }
    })",
                               "1", "600", "--metric time_to_ready", "{port}");
    EXPECT_EQ(cause["name"], "Mill$Rates.<clinit>");
    EXPECT_NEAR(cause["delta"], 0.6, 0.15);
}

}  // namespace
}  // namespace perfgap::test
