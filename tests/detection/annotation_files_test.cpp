// Encodings of XML annotation files, and the shapes and limits of JSON ones.
#include "framework/families/detection/data/annotation_files.hpp"

#include <string>

#include "framework/io/files.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace framework::test {
namespace {

using detection::AnnotationFormat;
using detection::Annotations;
using detection::Box;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

class AnnotationFiles : public testing::Test {
 protected:
  static Annotations Read(const std::string& bytes, AnnotationFormat format) {
    WriteFile("notes", bytes);
    return ReadAnnotations("notes", format);
  }

  static Annotations ReadJson(const std::string& bytes) { return Read(bytes, AnnotationFormat::kCocoJson); }

  static std::string Voc(std::string_view encoding, std::string_view name) {
    return Text(
        encoding.empty() ? "" : Text("<?xml version='1.0' encoding='", encoding, "'?>"),
        "\n<annotation>\n<object><name>", name,
        "</name><bndbox><xmin>0</xmin><ymin>0</ymin><xmax>1</xmax><ymax>1</ymax></bndbox></object></annotation>");
  }

  static std::string NameIn(const std::string& xml) { return Read(xml, AnnotationFormat::kVocXml).objects.at(0).name; }

 private:
  ScratchDir scratch_;
};

TEST_F(AnnotationFiles, XmlIsInTheEncodingThatItDeclares) {
  EXPECT_EQ(NameIn(Voc("", "\u732B")), "\u732B");
  EXPECT_EQ(NameIn(Voc("utf8", "\u732B")), "\u732B");
  EXPECT_EQ(NameIn(Voc("GB2312", "\xC3\xA8")), "\u732B");  // These bytes are also valid UTF-8.
  EXPECT_EQ(NameIn(Voc("Shift_JIS", "\x94\x4C")), "\u732B");
  EXPECT_EQ(NameIn(Voc("windows-1252", "\x80")), "\u20AC");
  EXPECT_EQ(NameIn(Voc("ISO-8859-1", "M\xF6we")), "M\u00F6we");
}

TEST_F(AnnotationFiles, AByteOrderMarkOverridesTheDeclaration) {
  EXPECT_EQ(NameIn("\uFEFF" + Voc("GBK", "\u732B")), "\u732B");
  std::string wide = "\xFF\xFE";
  for (const char latin : Voc("UTF-16", "M\xF6we")) wide += {latin, '\0'};
  EXPECT_EQ(NameIn(wide), "M\u00F6we");
}

TEST_F(AnnotationFiles, XmlInAnotherEncodingIsAnError) {
  const auto error = [](const std::string& xml) { return ErrorOf([&] { NameIn(xml); }); };
  EXPECT_THAT(error(Voc("", "M\xF6we")), Mentions({"notes:3: ", "not in the encoding UTF-8"}));
  EXPECT_THAT(error(Voc("GBK", "\xFF")), Mentions({"notes:3: ", "not in the encoding GBK"}));
  EXPECT_THAT(error(Voc("UTF-16", "cat")), Mentions({"notes: declares the encoding UTF-16"}));
  EXPECT_THAT(error(Voc("Klingon", "cat")), Mentions({"notes: ", "\"Klingon\"", "save it as UTF-8"}));
}

TEST_F(AnnotationFiles, JsonMayHaveOtherMembersInAnyOrder) {
  const Annotations annotations = ReadJson(R"({"info": {"annotation": [1], "image": {"width": 1, "height": 1}},
    "annotation": [{"segmentation": [[1, 2], {"bbox": [0]}], "bbox": [1, 2, 3, 4], "category_id": "cat"},
                   {"iscrowd": true, "category_id": 7,
                    "bbox": [0.5, 0, 1e1, 2], "attributes": {"iscrowd": 0, "category_id": 8}}],
    "licenses": [{"bbox": 1}], "image": {"id": [5], "width": 64, "height": 48}})");
  EXPECT_THAT(annotations.size, testing::Optional(FieldsAre(48, 64)));
  EXPECT_THAT(annotations.objects,
              ElementsAre(FieldsAre("cat", Box{1, 2, 4, 6}, false, 2), FieldsAre("7", Box{0.5, 0, 10.5, 2}, true, 3)));
  EXPECT_THAT(ReadJson(R"({"image": {}})").objects, IsEmpty());
  EXPECT_THAT(ReadJson(R"({"annotation": []})").objects, IsEmpty());
}

TEST_F(AnnotationFiles, JsonErrorsNameTheLine) {
  const auto error = [](const std::string& json) { return ErrorOf([&] { ReadJson(json); }); };
  EXPECT_THAT(error("{\n\"annotation\": [\n}"), Mentions({"notes:3: this is not a JSON object (unexpected '}'"}));
  EXPECT_THAT(error("{\n\"image\": 1e999}"), Mentions({"notes:2: ", "1e999"}));
  EXPECT_THAT(error("{\n\"image\": \"M\xF6we\"}"), Mentions({"notes:2: ", "not in the encoding UTF-8"}));
  EXPECT_THAT(error("{\"annotation\": [\n{\"category_id\": 1,\n\"bbox\": [1]}]}"), Mentions({"notes:2: annotation 0"}));
  EXPECT_THAT(error(R"({"annotation": [[1, 2, 3, 4]]})"), Mentions({"notes:1: annotation 0"}));
  EXPECT_THAT(error(R"({"annotation": [5]})"), Mentions({"notes:1: annotation 0"}));
  EXPECT_THAT(error(R"({"annotation": {}})"), Mentions({"notes:1: it has no list named \"annotation\""}));
  EXPECT_THAT(error(R"({"image": {}, "annotations": []})"), Mentions({"it has no list named \"annotation\""}));
  EXPECT_THAT(error("[]"), Mentions({"notes:1: this is not a JSON object"}));
  EXPECT_THAT(error(""), Mentions({"notes:1: this is not a JSON object"}));
  EXPECT_THAT(error(R"({"info": )" + std::string(1'000'000, '[')), Mentions({"notes:1: ", "nested too deeply"}));
}

}  // namespace
}  // namespace framework::test
