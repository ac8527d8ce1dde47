#include "base/redact.h"

#include <gmock/gmock.h>

namespace perfgap {
namespace {

using testing::HasSubstr;
using testing::Not;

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
         }) {
        EXPECT_THAT(redact(command), Not(HasSubstr("hunter2"))) << command;
    }
}

TEST(Redact, KeepsOrdinaryArguments) {
    for (const std::string command : {
             "java -Dextra=6000 -Xmx1g -XX:+UseG1GC -XX:TieredStopAtLevel=1 -p mods -cp a.jar:b.jar Ledger 6000",
             "java -Dkeys=100 -Dkey.count=5 -Dpasses=3 -Dmonkey=1 -Dtokens=7 -Dauthor=me App",
             "dd if=/dev/zero of=/dev/null count=100",
             "mkdir -p out && mysql -P3306 -p shop",
             "wrk -d{seconds}s -H 'Accept: text/html' http://127.0.0.1:{port}/a@b http://127.0.0.1:80/a@b",
             "echo it's \"done\"",
         }) {
        EXPECT_EQ(redact(command), command);
    }
}

TEST(Redact, LeavesTheRestOfTheCommand) {
    EXPECT_EQ(redact("A=b java -Dx.password=c -Xmx1g App"), "A=*** java -Dx.password=*** -Xmx1g App");
    EXPECT_EQ(redact("sh -c 'A=b exec app 1'"), "sh -c 'A=*** exec app 1'");
    EXPECT_EQ(redact("get 'https://me:pw@host/?token=t&page=2'"), "get 'https://me:***@host/?token=***&page=2'");
}

TEST(Redactor, MasksWhatItHasLearntWhereverItTurnsUp) {
    Redactor redactor;
    redactor.learn_command("app --password hunter2");
    redactor.learn_value("from-the-plan");
    redactor.learn_inherited("DEPLOY_TOKEN", "t0ken");
    redactor.learn_inherited("DATABASE", "orders-production");
    redactor.learn_inherited("JAVA_HOME", "/usr");
    redactor.learn_inherited("SHLVL", "1");
    EXPECT_EQ(redactor("hunter2, from-the-plan, t0ken, orders-production, /usr/bin, 1"),
              "***, ***, ***, $DATABASE, /usr/bin, 1");
}

}  // namespace
}  // namespace perfgap
