#include "base/redact.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

namespace perfgap {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string redact(const std::string& command) {
    Redactor redactor;
    redactor.learn(private_parts_of_command(command));
    return redactor.command(command);
}

TEST(Redact, MasksSecretsInCommands) {
    for (const std::string command : {
             "java -Ddb.password=hunter2 App",
             "java '-Ddb.password=two hunter2' App",
             "java -Ddb.password='two; hunter2' App",
             "java -Djavax.net.ssl.keyStorePassword=hunter2 App",
             "java -DapiKey=hunter2 -Dtoken=hunter2 -Dkey=hunter2 -Ddb.pass=hunter2 App",
             "java -javaagent:a.jar=port=1,secret=hunter2 App",
             "app --password hunter2 --token=hunter2 --api-key \"a hunter2\"",
             "app --conf spark.ssl.keyPassword=hunter2 --set=db.password=hunter2",
             "keytool -storepass hunter2",
             "mysql -uroot -phunter2 shop",
             "sshpass -p hunter2 ssh db",
             "redis-cli -a hunter2 ping",
             "curl -u me:hunter2 http://127.0.0.1/; curl -sSu me:hunter2 x; curl --user=me:hunter2 x",
             "ab -A me:hunter2 http://127.0.0.1/",
             "wrk -H 'Authorization: Basic hunter2' -H \"X-Api-Key: hunter2\" -H'Cookie: a=1; b=hunter2' x",
             "wrk http://me:hunter2@127.0.0.1/ http://me:a/b@hunter2@127.0.0.1/ http://me:12hunter2@127.0.0.1",
             "wrk 'http://127.0.0.1/?a=1&access_token=hunter2&b=2'",
             "java '-Durl=jdbc:sqlserver://db;user=sa;password=hunter2;x=1' App",
             "java -Durl=jdbc:h2:mem:a;PASSWORD=hunter2 App",
             "java -Durl=jdbc:oracle:thin:scott/hunter2@db App",
             R"(curl -d '{"user": "me", "password": "a hunter2"}' x)",
             R"(curl -d "{\"password\":\"hunter2\"}" x)",
             "ANY=hunter2 other='a hunter2' java App",
             "cd x && env -i lower=hunter2 java App",
             "export A=hunter2; B=$(echo hunter2 | rev) java App",
             "sh -c 'lower=hunter2 app --password \"b hunter2\"'",
             "docker run -e ANY=hunter2 --env=lower=hunter2 image",
             "app \\\n  --password \\\n  hunter2",
             "app hunter2 'u:hunter2@tcp(h:3306)/db' --token-value hunter2 --tokens=hunter2 --passcode hunter2",
             "java App --session hunter2 --salt hunter2 -p hunter2 --unheard-of hunter2",
             "java -Dapp.token.id=hunter2 -Dotel.exporter.otlp.headers=x-team=hunter2 -p hunter2 App",
             "curl https://hooks.example.org/services/T0/B0/hunter2 https://hunter2.example.org",
             "curl http://localhost/a/hunter2",
             "java '-XX:OnError=curl -u hunter2' -agentlib:probe=hunter2 App /hunter2/x",
             "cat <<END | app\nhunter2\nEND",
             "JAVA_OPTS='-Xmx1g -Dwho=hunter2' app # hunter2",
         }) {
        EXPECT_THAT(redact(command), Not(HasSubstr("hunter2"))) << command;
    }
}

TEST(Redact, MasksWhateverIsRandomWhereverItStands) {
    std::mt19937 random(1);
    for (const std::string alphabet : {"0123456789", "abcdefghijklmnopqrstuvwxyz", "abcdefABCDEF0123456789+/_-."}) {
        for (const char* form : {"app {}", "app -x {}", "app -x{}", "app --x={}", "java -Dx={} App", "java App {}",
                                 "X={} app", "sh -c 'app {}'", "app http://127.0.0.1:80/a?b={}", "app a:{}@b"}) {
            for (int i = 0; i < 50; ++i) {
                std::string secret(1, alphabet[1]);
                while (secret.size() < 12) secret += alphabet[random() % alphabet.size()];
                EXPECT_THAT(redact(fmt::format(fmt::runtime(form), secret)), Not(HasSubstr(secret)));
            }
        }
    }
    EXPECT_EQ(redact("app --password direct letmein"), "app --password ***1 ***2");
    EXPECT_EQ(redact("app --pin 1234 -Dotp=4000"), "app --pin ***1 -Dotp=***2");
}

TEST(Redact, KeepsWhatIsKnownToBeHarmless) {
    for (const std::string command : {
             "java -Dextra=6000 -Xmx1g -XX:+UseG1GC -XX:TieredStopAtLevel=1 -cp old:lib/b.jar com.shop.Ledger 6000",
             "java -Dkeys=100 -Dkey.count=5 -Dpasses=3 -Dmonkey=true -XX:CompileCommand=dontinline,Seal::stamp App",
             "MALLOC_ARENA_MAX=2 RUBY_GC_HEAP_GROWTH_FACTOR=1.1 LD_PRELOAD=/usr/lib/libjemalloc.so.2 ruby --yjit a.rb",
             "JAVA_OPTS='-Xmx1g -Dn=1048576' /opt/jdk-17/bin/java -jar app.jar --port {port} --password \"$PASSWORD\"",
             "java Grow direct --mode no-cache -Dqueue=linkedList THREADS v2",
             "cd old && mvn -q clean test >build.log 2>&1 | tail -n 5",
             "wrk -t2 -c{clients} -d{seconds}s --latency http://127.0.0.1:{port}/orders",
             R"("$JDK_A/bin/java" $FLAGS_A -cp "$LIBRARIES:$SCRATCH" Shop {port})",
             "sh -c 'N=30000000 exec ./bench.sh before 0.5'",
         }) {
        EXPECT_EQ(redact(command), command);
    }
}

TEST(Redact, GivesEachValueAMaskOfItsOwn) {
    EXPECT_EQ(redact("A=one java -Dx.password=c -Xmx1g App two one"),
              "A=***1 java -Dx.password=***2 -Xmx1g App ***3 ***1");
    EXPECT_EQ(redact("get 'https://me:pw@host/?token=t'"), "get 'https://***1'");
}

TEST(Redactor, MasksWhatItHasLearntWhereverItTurnsUp) {
    Redactor redactor;
    redactor.learn(private_parts_of_command("app --password hunter2 me:swordfish@db"));
    redactor.learn(private_parts_of_value("PLANNED", "from-the-plan"));
    redactor.learn_inherited("DEPLOY_TOKEN", "t0ken");
    redactor.learn_inherited("DATABASE", "orders-production");
    redactor.learn_inherited("JAVA_HOME", "/usr");
    redactor.learn_inherited("SHLVL", "1");
    EXPECT_EQ(redactor.output("hunter2, swordfish, from-the-plan, t0ken, orders-production, /usr/bin, 1"),
              "***1, ***2, ***3, ***, $DATABASE, /usr/bin, 1");
}

TEST(Redactor, MasksWhatLooksLikeASecretInOutput) {
    for (const char* line : {"url=jdbc:h2:mem:a;PASSWORD=hunter2", R"({"user": "me", "password": "a hunter2"})",
                             "GET http://me:hunter2@db/", "Authorization: Basic hunter2", "api-key: hunter2=="}) {
        EXPECT_THAT(Redactor().output(line), Not(HasSubstr("hunter2")));
    }
}

}  // namespace
}  // namespace perfgap
