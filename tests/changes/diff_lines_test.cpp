#include "changes/diff_lines.h"

#include <gmock/gmock.h>

namespace perfgap::changes::diff_lines_test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* patch = R"(diff --git a/src/shop/Cart.java b/src/shop/Cart.java
--- a/src/shop/Cart.java
+++ b/src/shop/Cart.java
@@ -10 +10,3 @@ class Cart {
-        return sum;
+        // Rounded.
+        if (sum > 0)
+            return round(sum);
@@ -40,2 +41,0 @@ class Cart {
-        cache.clear();
-++ b/not/a/file.java
diff --git a/src/store/Cart.java b/src/store/Cart.java
--- a/src/store/Cart.java
+++ b/src/store/Cart.java
@@ -11 +11 @@
-    int a;
+    int b;
)";

TEST(DiffLines, AreThoseAtTheMethodsLineInTheFileOfItsPackage) {
    CodeComparison code;
    for (const auto& [name, line] : {std::pair("shop.Cart.total", 10U),
                                     {"shop.Cart.clear", 42U},
                                     {"shop.Cart.size", 25U},
                                     {"store.Cart.total", 11U},
                                     {"other.Cart.total", 11U}}) {
        code.methods[name] = {.line = line};
        code.places[name] = {.file = "Cart.java"};
    }
    add_diff_lines(code, patch);
    EXPECT_THAT(code.methods["shop.Cart.total"].diff,
                ElementsAre("- return sum;", "+ if (sum > 0)", "+     return round(sum);"));
    EXPECT_THAT(code.methods["shop.Cart.clear"].diff, testing::SizeIs(2));
    EXPECT_THAT(code.methods["store.Cart.total"].diff, ElementsAre("- int a;", "+ int b;"));
    EXPECT_THAT(code.methods["shop.Cart.size"].diff, IsEmpty());
    EXPECT_THAT(code.methods["other.Cart.total"].diff, IsEmpty());
}

}  // namespace
}  // namespace perfgap::changes::diff_lines_test
