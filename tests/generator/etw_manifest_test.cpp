// The manifest that a provider writes into ETW traces must be spelled in the one way that TraceEvent reads.
#include <gmock/gmock.h>
#include <pugixml.hpp>

#include "generator/etw.h"
#include "tests/generator/manifests.h"

namespace gcevents::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// The values of the attributes that `path` selects in the provider of `text`, as it is published.
std::vector<std::string> Published(const std::string& text, const std::string& path) {
  pugi::xml_document xml;
  EXPECT_TRUE(xml.load_string(model::EtwManifests(manifest::Parse({"m.man", text})).at(0).c_str()));
  std::vector<std::string> values;
  for (const pugi::xpath_node& found : xml.select_nodes(("//provider/" + path).c_str())) {
    values.emplace_back(found.attribute().value());
  }
  return values;
}

TEST(EtwManifest, TheNewestVersionComesFirstAndEachEventHasItsSymbol) {
  const std::string text = ManifestWith(R"(<events>
      <event value='1' name='A'/><event value='1' version='2' name='A'/><event value='1' version='1' symbol='B'/>
    </events>)");
  EXPECT_THAT(Published(text, "events/event/@symbol"), ElementsAre("A_V2", "B", "A"));
}

TEST(EtwManifest, TypesAreTheOnesThatTraceEventKnows) {
  const std::string text = ManifestWith(R"(
    <templates xmlns:w='http://manifests.microsoft.com/win/2004/08/windows/events'><template tid='T'>
      <data name='A' inType='win:HexInt32' outType='win:HResult'/>
      <data name='B' inType='win:HexInt64'/>
      <data name='C' inType=' w:Double '/>
    </template></templates>)");
  EXPECT_THAT(Published(text, "/data/@inType"), ElementsAre("win:UInt32", "win:UInt64", "win:Double"));
  EXPECT_THAT(Published(text, "/data/@outType"), ElementsAre("win:HResult", "win:HexInt64"));
}

TEST(EtwManifest, HasNothingThatMakesTraceEventHang) {
  const std::string text = ManifestWith(R"(
    <maps><valueMap name='M'><map value='1' symbol='One'/><map value='2' symbol='Two' message=''/></valueMap></maps>
    <events><event value='1' template=''/></events>)");
  EXPECT_THAT(Published(text, "/map/@message"), ElementsAre("One", "Two"));
  EXPECT_THAT(Published(text, "/@template"), IsEmpty());
}

TEST(EtwManifest, PrefixesStayBound) {
  const std::string text =
      ManifestWith("<events xmlns:x='urn:x'><event value='1'><x:note/></event></events>");
  EXPECT_THAT(model::EtwManifests(manifest::Parse({"m.man", text})).at(0), testing::HasSubstr("xmlns:x="));
}

TEST(EtwManifest, ElementsHaveNoPrefix) {
  const std::string text = R"(
    <e:instrumentationManifest xmlns:e='http://schemas.microsoft.com/win/2004/08/events'>
      <e:instrumentation><e:events><e:provider name='P' guid='{6f1f6c0e-55b7-4f0a-9d55-0c3a1f6b7a03}'>
        <e:events><e:event value='0x10'/></e:events>
      </e:provider></e:events></e:instrumentation>
    </e:instrumentationManifest>)";
  EXPECT_THAT(Published(text, "events/event/@value"), ElementsAre("16"));
}

}  // namespace
}  // namespace gcevents::test
