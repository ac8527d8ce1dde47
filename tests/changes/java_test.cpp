#include <fmt/format.h>

#include <random>

#include "base/error.h"
#include "changes/java/class_file.h"
#include "changes/sides.h"

namespace perfgap::changes {
namespace {

class JavaChanges : public InScratchFolder {
protected:
    // Compiles two versions of shop.Till into the folders a and b.
    void compile(const std::string& a, const std::string& b, const std::string& options_of_b = "") const {
        write("a/shop/Till.java", "package shop; import java.util.*; class Till {" + a + "}");
        write("b/shop/Till.java", "package shop; import java.util.*; class Till {" + b + "}");
        run(fmt::format("javac {0} --release 8 a/shop/Till.java; javac {0} --release 8 {1} b/shop/Till.java",
                        "-J-XX:TieredStopAtLevel=1", options_of_b));
    }

    void compile_one_change() const {
        compile("int price() { return 1; } int tax() { return 0; }",
                "int price() { return 2; } int tax() { return 0; }");
    }

    static constexpr auto one_change = "changed shop.Till.price";
};

TEST_F(JavaChanges, SayWhereAndHowAMethodDiffers) {
    compile(R"(
        int count;
        int sum(List<String> items) {
            int sum = count;
            for (String item : items) {
                sum += item.length();
            }
            return sum;
        }
        int sum(int one) { return one; }
        void close() {}
        int same() { return count; })",
            R"(
        int count, calls;
        int sum(List<String> items) {
            int sum = count;
            for (String item : items) {
                sum += new StringBuilder(item).length() + calls;
            }
            return sum;
        }
        int sum(int one) { return one; }
        int same() { return count; }
        native void open();)");
    const auto comparison = compare({"a"}, {"b/", "b/shop/Till.class", "/bin/sh"},
                                    {{"shop.Till.same"}, {"shop.Till.unheard"}, {"java.lang.String.length"}});
    EXPECT_THAT(listed(comparison),
                ElementsAre("removed shop.Till.close", "added shop.Till.open", "changed shop.Till.sum"));
    EXPECT_THAT(comparison.methods.at("shop.Till.sum"),
                testing::FieldsAre(
                    MethodChange::changed, 6, 45, 57,
                    ElementsAre("java.lang.StringBuilder.<init>", "java.lang.StringBuilder.length", "shop.Till.calls"),
                    ElementsAre("java.lang.String.length"), testing::IsEmpty()));
    EXPECT_EQ(comparison.methods.at("shop.Till.close").line, 11);
    EXPECT_THAT(
        comparison.places.at("shop.Till.same"),
        testing::FieldsAre("Till.java", 11, "b", shell / "b/shop/Till.java", 5, ElementsAre("shop.Till.count")));
    EXPECT_EQ(comparison.places.size(), 4);
    EXPECT_THAT(listed(compare({"a"}, {"a"})), IsEmpty());
}

TEST_F(JavaChanges, LeaveOutLayoutAndNumbering) {
    const std::string kept = R"(
        private int secret;
        class Drawer { int peek() { return secret; } }
        Runnable job() { return new Runnable() { public void run() { System.gc(); } }; }
        Runnable lambda() { return () -> System.out.println("a" + secret); }
        String pick(int n) {
            try {
                for (int i = 0; i < n; i += 1000) if ("x".isEmpty()) return "loop";
                switch (n) { case 1: return "one"; case 2: return "two"; case 3: return "three"; }
                switch (n) { case -70000: return "low"; case 900: return "high"; }
            } catch (RuntimeException e) { return "caught"; }
            return "none" + 1.5 * n + 123456789012L * n;
        })";
    // So many constants that the rest need wide instructions, which moves every jump.
    std::string before =
        "private int other; void first() { new Object() { int get() { return other; } }; Runnable r = () -> {};";
    for (int i = 0; i < 300; ++i) before += fmt::format("System.out.println(\"{}\");\n", i);
    compile(kept, before + "}" + kept, "-g");
    // Only what is new. The two anonymous classes have equal constructors, and the new accessor takes the old one's
    // name.
    EXPECT_THAT(listed(compare({"a"}, {"b"})),
                UnorderedElementsAre("added shop.Till.first", "added shop.Till$1.get", "added shop.Till$2.<init>",
                                     "changed shop.Till.access$000"));
}

TEST_F(JavaChanges, CountAllThatRuns) {
    const auto version = [](bool b) {
        const auto either = [&](const char* of_a, const char* of_b) { return b ? of_b : of_a; };
        return fmt::format(R"(
            static final int LIMIT = {};
            static Runnable hook = () -> System.exit({});
            int limit() {{ return LIMIT; }}
            {} void lock() {{}}
            void guard() {{ try {{ lock(); }} catch ({} e) {{}} }}
            String text() {{ return "{}"; }}
            void jump(boolean x) {{ if (x) {{ lock(); {} }}
            int cases(int n) {{ switch (n) {{ case 1: return 1; case {}: return 2; }} return 0; }}
            Runnable reference() {{ return this::{}; }}
            Runnable lambda() {{ return () ->
                {}(); }})",
                           either("100000", "100001"), either("0", "1"), either("", "synchronized"),
                           either("Error", "Exception"), either("$1", "$2"), either("} lock();", "lock(); }"),
                           either("500", "600"), either("lock", "guard"), either("lock", "guard"));
    };
    compile(version(false), version(true));
    const auto comparison = compare({"a"}, {"b"});
    std::vector<std::string> expected;
    for (const char* name : {"<clinit>", "cases", "guard", "jump", "lambda", "limit", "lock", "reference", "text"})
        expected.push_back(std::string("changed shop.Till.") + name);
    EXPECT_EQ(listed(comparison), expected);
    EXPECT_EQ(comparison.methods.at("shop.Till.lambda").line, 12);
    EXPECT_THAT(comparison.methods.at("shop.Till.lambda").gained, ElementsAre("shop.Till.guard"));
    EXPECT_THAT(comparison.methods.at("shop.Till.reference").lost, ElementsAre("shop.Till.lock"));
}

TEST_F(JavaChanges, AreFoundInEveryKindOfArchive) {
    compile_one_change();
    run(R"(mkdir -p boot/BOOT-INF/lib war/WEB-INF/lib own/WEB-INF project/target project/src/main/java
           jar cf till-1.jar -C a shop; jar cf till-2.jar -C b shop
           cp till-2.jar boot/BOOT-INF/lib; jar c0f boot.jar -C boot .
           cp till-2.jar war/WEB-INF/lib; jar cf app.war -C war .
           cp -r b own/WEB-INF/classes; jar cf own.war -C own .
           { echo '#!/bin/sh'; cat boot.jar; } >launcher.jar
           cp -r b project/target/classes; cp till-2.jar project/target; cp -r b/shop project/src/main/java
           rm project/target/classes/shop/Till.java)");
    for (const auto& [path, container] : std::map<std::string, std::string>{{"till-2.jar", "till-2.jar"},
                                                                            {"boot.jar", "till-2.jar"},
                                                                            {"app.war", "till-2.jar"},
                                                                            {"own.war", "own.war"},
                                                                            {"launcher.jar", "till-2.jar"},
                                                                            {"b/shop/Till.class", "b"}}) {
        const auto comparison = compare({"till-1.jar"}, {path});
        ASSERT_THAT(listed(comparison), ElementsAre(one_change)) << path;
        EXPECT_EQ(comparison.places.at("shop.Till.price").container, container);
        EXPECT_THAT(listed(compare({"b"}, {path})), IsEmpty()) << path;
    }
    for (const char* path : {"project/target/classes", "project/target/till-2.jar"})
        EXPECT_EQ(compare({"a"}, {path}).places.at("shop.Till.price").source,
                  shell / "project/src/main/java/shop/Till.java");
}

TEST_F(JavaChanges, AreFoundInJarsOfMoreEntriesThanPlainZipHolds) {
    compile_one_change();
    write("Fat.java", R"(
        import java.nio.file.*;
        import java.util.zip.*;
        class Fat {
            public static void main(String[] arguments) throws Exception {
                try (var jar = new ZipOutputStream(new java.io.BufferedOutputStream(Files.newOutputStream(Path.of("fat.jar"))))) {
                    for (int i = 0; i < 66_000; i++) jar.putNextEntry(new ZipEntry(i + "/"));
                    jar.putNextEntry(new ZipEntry("shop/Till.class"));
                    Files.copy(Path.of("b/shop/Till.class"), jar);
                }
            }
        })");
    run("java Fat.java");
    EXPECT_THAT(listed(compare({"a"}, {"fat.jar"})), ElementsAre(one_change));
}

TEST_F(JavaChanges, FollowTheCopyOfAClassThatIsUsed) {
    compile_one_change();
    run("jar cf both.jar -C a shop --release 17 -C b shop");
    write("old/release", "JAVA_VERSION=\"11.0.2\"");
    write("new/release", "JAVA_VERSION=\"25\"");
    const std::vector<Path> on_old{"both.jar", "old/lib/server/libjvm.so"},
        on_new{"both.jar", "new/lib/server/libjvm.so"};
    EXPECT_THAT(listed(compare({"a"}, on_old)), IsEmpty());
    EXPECT_THAT(listed(compare(on_old, on_new)), ElementsAre(one_change));
    // A patch before a library, and builds in a working folder that is on the class path.
    EXPECT_THAT(listed(compare({"a"}, {"a", "b"})), ElementsAre(one_change));
    EXPECT_THAT(listed(compare({".", "a"}, {".", "a", "b/shop/Till.class"})), IsEmpty());
    EXPECT_THAT(listed(compare({".", "a"}, {".", "b"})), ElementsAre(one_change));
}

TEST_F(JavaChanges, AreUnknownWhereAFileIsDamaged) {
    compile_one_change();
    run(R"(jar cf b.jar -C b shop; head -c 300 b.jar >cut.jar; mkdir -p cut/shop pipe/shop
           mkfifo pipe/shop/Till.class pipe.jar
           head -c -9 b/shop/Till.class >cut/shop/Till.class)");
    for (const char* damaged : {"cut.jar", "gone.jar", "gone/Till.class", "cut", "pipe", "pipe.jar"}) {
        const auto comparison = compare({"a"}, {damaged}, {{"shop.Till.tax"}});
        EXPECT_THAT(listed(comparison), IsEmpty()) << damaged;
        EXPECT_THAT(comparison.places, IsEmpty()) << damaged;
    }
    EXPECT_THAT(listed(compare({"gone.jar"}, {"gone.jar", "b"})), Contains("added shop.Till.tax"));
}

std::string mutated(std::string bytes, std::mt19937& random) {
    for (size_t count = 1 + random() % 3; count > 0; --count)
        bytes[random() % bytes.size()] = static_cast<char>(random() % 3 == 0 ? 0xFF : random());
    if (random() % 10 == 0) bytes.resize(random() % bytes.size());
    return bytes;
}

TEST_F(JavaChanges, SurviveMutatedClassesAndJars) {
    compile_one_change();
    write("Busy.java", R"(class Busy { Object run(int n) {
        try { switch (n) { case 1: case 2: case 3: return "n" + n; } } finally { n += 300; }
        switch (n) { case 9: case 900: return new long[n][2]; }
        return (Runnable) () -> run(1); } })");
    run("javac Busy.java; jar cf b.jar -C b shop/Till.class; jar c0Mf outer.jar b.jar");
    std::mt19937 random(1);
    const std::string class_file = read_file(shell / "Busy.class");
    int refused = 0;
    for (int i = 0; i < 20'000; ++i) {
        try {
            read_class(mutated(class_file, random));
        } catch (const Error&) {
            ++refused;
        }
    }
    EXPECT_THAT(refused, testing::AllOf(testing::Gt(2000), testing::Lt(18'000)));
    for (const char* name : {"b.jar", "outer.jar"}) {
        const std::string jar = read_file(shell / name);
        for (int i = 0; i < 1000; ++i) {
            shell.write("mutated.jar", mutated(jar, random));
            // Checksums keep damage from passing for a change.
            EXPECT_THAT(listed(compare({"a"}, {"mutated.jar"})), testing::Not(Contains("changed shop.Till.tax")));
        }
    }
}

}  // namespace
}  // namespace perfgap::changes
