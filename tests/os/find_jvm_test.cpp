#include "os/attach/find_jvm.h"

#include <gtest/gtest.h>

namespace perfgap::os {
namespace {

TEST(FindJvm, ReadsTheMainProgramPastTheOptions) {
    const auto program = [](const std::vector<std::string>& command) { return main_program_in(command); };
    EXPECT_EQ(program({"java", "-Xmx1g", "-cp", "lib/a.jar", "shop.Main", "other"}), "shop.Main");
    EXPECT_EQ(program({"java", "--add-opens", "a/b=c", "@flags", "-jar", "/opt/shop.jar"}), "/opt/shop.jar");
    EXPECT_EQ(program({"java", "-p", "mods", "-m", "shop/shop.Main"}), "shop/shop.Main");
    EXPECT_EQ(program({"java", "--module=shop/shop.Main", "other"}), "shop/shop.Main");
    EXPECT_EQ(program({"java", "-cp"}), "");
}

TEST(FindJvm, TakesShortNamesButNoParts) {
    for (const char* name : {"Main", "shop.Main"}) EXPECT_TRUE(names_program(name, "shop/shop.Main")) << name;
    for (const char* name : {"shop", "shop.jar", "/opt/shop.jar"})
        EXPECT_TRUE(names_program(name, "/opt/shop.jar")) << name;
    for (const char* name : {"shop", "Mai"}) EXPECT_FALSE(names_program(name, "shop.Main")) << name;
    EXPECT_FALSE(names_program("jar", "/opt/shop.jar"));
}

}  // namespace
}  // namespace perfgap::os
