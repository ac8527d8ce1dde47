#include "changes/sides.h"

namespace perfgap::changes {
namespace {

class RubyChanges : public InScratchFolder {
protected:
    CodeComparison compare_sources(const std::string& a, const std::string& b,
                                   const std::set<SampledMethod>& sampled = {}) const {
        write("a/shop/till.rb", a);
        write("b/shop/till.rb", b);
        return compare({"a/shop/till.rb"}, {"b/shop/till.rb"}, sampled);
    }

    // With each ONE made 1 in A and 2 in B.
    CodeComparison compare_versions(const std::string& source, const std::set<SampledMethod>& sampled = {}) const {
        std::string a = source, b = source;
        for (size_t at = source.find("ONE"); at != std::string::npos; at = source.find("ONE", at + 1)) {
            a.replace(at, 3, " 1 ");
            b.replace(at, 3, " 2 ");
        }
        return compare_sources(a, b, sampled);
    }
};

TEST_F(RubyChanges, SayWhereAndHowAMethodDiffers) {
    const auto comparison = compare_sources(R"(module Shop
          autoload :Tax, 'shop/tax'
          class Till
            def sum(items)
              items.each do |item|
                @sum += item.price
              end
            end
            def close; end
            def same = @sum
          end
        end)",
                                            R"(module Shop
          require 'shop/rates'
          class Till
            def sum(items)
              items.each do |item|
                @sum += item.dup.price * RATE
              end
            end
            def same = @sum
            def self.open; end
          end
        end)",
                                            {{"Shop::Till#same", "till.rb", 10}, {"Shop::Till#unheard", "till.rb", 1}});
    EXPECT_THAT(listed(comparison), ElementsAre("changed <module:Shop> (till.rb)", "removed Shop::Till#close",
                                                "changed Shop::Till#sum", "added Shop::Till.open"));
    EXPECT_THAT(comparison.methods.at("Shop::Till#sum"),
                testing::FieldsAre(MethodChange::changed, 6, 0, 0, ElementsAre("RATE", "dup"), IsEmpty(), IsEmpty()));
    EXPECT_THAT(comparison.methods.at("<module:Shop> (till.rb)").gained, ElementsAre("require", "shop/rates"));
    EXPECT_THAT(comparison.places.at("Shop::Till#same"),
                testing::FieldsAre("shop/till.rb", 9, "b", shell / "b/shop/till.rb", 0, ElementsAre("@sum")));
    EXPECT_EQ(comparison.places.size(), 5);
}

TEST_F(RubyChanges, LeaveOutCommentsAndLayout) {
    EXPECT_THAT(listed(compare_sources(R"(class Till
          def one(a, b); [a, b].sum if __LINE__ > 0; end
          def two
            <<~TEXT
              end
            TEXT
          end
        end)",
                                       R"(# A till.
=begin
def three; end
=end
class Till
  def two
    <<~TEXT
      end
    TEXT
  end

  def one a, b # adds
    [
      a,
      b,
    ]
      .sum if __LINE__ > 0
  end
end
__END__
def four; end)")),
                IsEmpty());
}

TEST_F(RubyChanges, StayWithTheirDefinitionInAwkwardSyntax) {
    EXPECT_THAT(listed(compare_versions(R"(
        abort 'never run'
        BEGIN { exit! }
        module Shop::Till
          def heredoc = puts(<<A, <<-'B')
def not_one
A
            end ONE
            B
          def literals; %w[end def] + [/end#{ONE}/, ?", :end, { if: 1 }] unless 4 / 2 == 1; end
          def modifiers; x = 1 while false; return if x; end
          private def [](key) = ONE
          def outer; def inner; ONE; end; end
          class << self
            def made; ONE; end
          end
          Coin = Struct.new(:value) do
            def double = ONE
          end
          extend Module.new { def mixed; ONE; end }
          class ::Top; def ==(other) = ONE; end
          module_function
          def shared = ONE
        end
        def plain = ONE)")),
                UnorderedElementsAre("changed Shop::Till#heredoc", "changed Shop::Till#literals",
                                     "changed Shop::Till#[]", "changed Shop::Till#inner", "changed Shop::Till.made",
                                     "changed Shop::Till::Coin#double", "changed #<Module>#mixed",
                                     "changed Top#==", "changed Shop::Till.shared", "changed Object#plain"));
}

TEST_F(RubyChanges, CountWhatOnlyTheSyntaxShows) {
    const std::string same = "def text = 'a'\ndef number = 1\n";
    EXPECT_THAT(
        listed(compare_sources(same + "def list = %w[a]\ndef range = (1..)\ndef block; a { b }; c; end",
                               "# frozen_string_literal: true\n" + same +
                                   "def list = %i[a]\ndef range = (..1)\ndef block; a { b; c }; end")),
        ElementsAre("changed Object#block", "changed Object#list", "changed Object#range", "changed Object#text"));
}

TEST_F(RubyChanges, HaveTheNamesOfTheProfile) {
    const auto comparison = compare_versions(R"(puts ONE
        class Till
          define_method(:made) { ONE }
          class_eval <<~RUBY, __FILE__, __LINE__ + 1
            def evaluated = ONE
          RUBY
        end
        Drawer.class_eval do
          def open = ONE
        end
        Shelf.class_eval { def fill = 0 })",
                                             {{"block in <main> (till.rb)", "till.rb", 1},
                                              {"block in <class:Till> (till.rb)", "till.rb", 3},
                                              {"Till#evaluated", "till.rb", 5},
                                              {"Drawer#open", "gems/shop-1.0/lib/till.rb", 9, true},
                                              {"Shelf#fill", "till.rb", 11}});
    EXPECT_THAT(listed(comparison), ElementsAre("changed <class:Till> (till.rb)", "changed <main> (till.rb)",
                                                "changed Drawer#open", "changed Till#evaluated"));
    EXPECT_EQ(comparison.places.at("Shelf#fill").line, 11);
}

TEST_F(RubyChanges, AreFoundAcrossVersionsOfAGem) {
    std::vector<Path> a, b;
    for (int i = 0; i < 50; ++i) {
        const std::string part = "Part" + std::to_string(i), file = "/lib/till/" + part + "/base.rb";
        write(a.emplace_back("gems/till-kit-1.9" + file), "class " + part + "; def run = 1; end");
        write(b.emplace_back("gems/till-kit-2.0.rc1" + file),
              "class " + part + (i == 7 ? "; def run = 2; end" : "\ndef run = 1; end"));
    }
    const auto comparison = compare(a, b, {{"Part30#run", "base.rb", 1}});
    ASSERT_THAT(listed(comparison), ElementsAre("changed Part7#run"));
    EXPECT_EQ(comparison.places.at("Part7#run").container, "till-kit");
    EXPECT_EQ(comparison.places.at("Part30#run").file, "till/Part30/base.rb");
}

TEST_F(RubyChanges, LeaveOutAFileOfASharedGemThatOnlyOneSideLoaded) {
    const Path base = "gems/till-1.0/lib/till.rb", late = "gems/till-1.0/lib/till/late.rb";
    write(base, "def run = 1");
    write(late, "def late = 1");
    write("b/own.rb", "def own = 1");
    EXPECT_THAT(listed(compare({base}, {base, late, "b/own.rb"}, {})), ElementsAre("added Object#own"));
}

TEST_F(RubyChanges, AreUnknownWhereAFileIsDamaged) {
    for (const char* damaged : {"def sum(", "def sum = \xff\xfe"}) {
        const auto comparison = compare_sources("def sum = 1", damaged, {{"Object#sum", "till.rb", 1}});
        EXPECT_THAT(listed(comparison), IsEmpty());
        EXPECT_THAT(comparison.places, IsEmpty());
    }
    EXPECT_THAT(listed(compare({"a/shop/till.rb"}, {"gone/till.rb"})), IsEmpty());
    EXPECT_THAT(listed(compare({"a/shop/till.rb"}, {})), ElementsAre("removed Object#sum"));
}

TEST_F(RubyChanges, AreParsedByTheSidesOwnRuby) {
    write("bin/ruby9.9", "#!/bin/sh\ntouch \"$0.ran\"; exec ruby \"$@\"");
    run("chmod +x bin/ruby9.9");
    write("till.rb", "def sum = 1");
    EXPECT_THAT(listed(compare({"till.rb"}, {"bin/ruby9.9", "till.rb"})), IsEmpty());
    EXPECT_FALSE(exists(shell.path() / "bin/ruby9.9.ran"));
    EXPECT_THAT(listed(compare({}, {"bin/ruby9.9", "till.rb"})), ElementsAre("added Object#sum"));
    EXPECT_TRUE(exists(shell.path() / "bin/ruby9.9.ran"));
}

}  // namespace
}  // namespace perfgap::changes
