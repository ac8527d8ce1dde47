#include "base/error.h"
#include "changes/sides.h"

namespace perfgap::changes {
namespace {

TEST(EnclosingMethod, IsTheMethodThatHoldsALambdaOrBlock) {
    for (const auto& [symbol, method] : std::vector<std::pair<std::string, std::string>>{
             {"a.Foo.lambda$bar$0", "a.Foo.bar"},
             {"a.Foo.lambda$bar", "a.Foo.bar"},
             {"a.Foo$1.lambda$bar$1f2e3d4c$12", "a.Foo$1.bar"},
             {"Foo.lambda$new$3", "Foo.<init>"},
             {"Foo.lambda$static", "Foo.<clinit>"},
             {"FooKt.bar$lambda$2$lambda$1", "FooKt.bar"},
             {"FooKt.bar$lambda-0", "FooKt.bar"},
             {"Foo._init_$lambda", "Foo.<init>"},
             {"Foo$.$anonfun$bar$1$adapted", "Foo$.bar"},
             {"Foo.$anonfun$$plus$2", "Foo.$plus"},
             {"block (2 levels) in <class:Foo> (foo.rb)", "<class:Foo> (foo.rb)"},
             {"rescue in block in <main> (foo.rb)", "<main> (foo.rb)"}}) {
        EXPECT_EQ(enclosing_method(symbol), method);
        EXPECT_EQ(enclosing_method(method), method);
    }
    for (const char* symbol :
         {"Foo.lambda$null", "Foo.lambda$7", "a.lambda.Foo.run", "Kernel#lambda", "Foo$$Lambda.run", ""})
        EXPECT_EQ(enclosing_method(symbol), symbol);
}

TEST(ComparisonAsJson, ComesBackWhole) {
    const CodeComparison comparison{{{"A.b", {MethodChange::removed, 3, 4, 5, {"A.c"}, {"A.d"}, {"- b();"}}}},
                                    {{"A.b", {"A.java", 2, "a.jar", "/src/A.java", 7, {"A.e"}}}}};
    const CodeComparison read = comparison_from_json(to_json(comparison));
    EXPECT_THAT(read.methods.at("A.b"), testing::FieldsAre(MethodChange::removed, 3, 4, 5, ElementsAre("A.c"),
                                                           ElementsAre("A.d"), ElementsAre("- b();")));
    EXPECT_THAT(read.places.at("A.b"), testing::FieldsAre("A.java", 2, "a.jar", "/src/A.java", 7, ElementsAre("A.e")));
}

TEST(ComparisonAsJson, TakesNamesThatAreNoUtf8) {
    EXPECT_EQ(comparison_from_json(to_json({{{"A.\xff", {}}}, {}})).methods.size(), 1);
}

TEST(ComparisonAsJson, RefusesDamage) {
    for (const char* text : {"", "[]", R"({"methods": {}})", R"({"methods": {"a": 1}, "places": {}})"})
        EXPECT_THROW(comparison_from_json(text), Error) << text;
}

}  // namespace
}  // namespace perfgap::changes
