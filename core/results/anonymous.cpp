#include "core/results/anonymous.h"

#include "core/case/case_file.h"
#include "core/io/text.h"
#include "core/results/identifiers.h"

namespace rayfit {
namespace {

Identifiers identifiers_in(const Result& result) {
  std::vector<Path> files;
  for (const ObjectDetails& object : result.loaded.objects) {
    if (!object.source.set_up.files.empty()) files.push_back(object.source.set_up.files[0]);
  }
  for (const Source& source : sources_of(result.input)) {
    if (source.array() == nullptr && !source.is_folder()) files.push_back(source.path());
  }
  return Identifiers(files);
}

/// Each input file by what it is for.
Replacements roles_of_files(const Case& input, const Scene& renamed) {
  Replacements roles;
  const auto add = [&](const std::optional<Source>& source, const std::string& role) {
    if (source) roles.add_files(*source, role);
  };
  for (std::size_t i = 0; i < input.objects.size(); ++i)
    add(input.objects[i].volume, fmt::format("[a file of {}]", renamed.objects[i].name));
  for (std::size_t i = 0; i < input.views.size(); ++i)
    add(input.views[i].image, fmt::format("[the image of {}]", renamed.views[i].name));
  if (input.radiotherapy) {
    add(input.radiotherapy->plan, "[the plan]");
    add(input.radiotherapy->structures, "[the structure set]");
  }
  for (const Source& source : sources_of(input)) add(source, "[an input file]");
  return roles;
}

/// The window names a view so.
bool is_named_after_its_file(const ViewEntry& view) {
  const Source* all = view.frames ? std::get_if<Source>(&*view.frames) : nullptr;
  if (!view.image && all == nullptr) return false;
  const Path file = ((view.image ? *view.image : *all).path() / "").parent_path();
  return view.name.substr(0, view.name.find_last_not_of('+') + 1) == name_as_text(file.stem().string());
}

}  // namespace

ShownNames::ShownNames(const Case& input) : objects(input.object_names()), views(input.view_names()) {
  for (std::size_t i = 0; i < objects.size(); ++i) {
    if (input.objects[i].name.empty()) objects[i] = neutral_name(i);
  }
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (is_named_after_its_file(input.views[i])) views[i] = fmt::format("view{}", i);
  }
}

AnonymousResult::AnonymousResult(const Result& result)
    : loaded_(result.loaded),
      outcome_(result.outcome),
      result_{result.input,        loaded_, outcome_, result.device, result.hardware, result.load_seconds,
              result.input_hashes, true} {
  const Identifiers identifiers = identifiers_in(result);
  const auto blotted = [&](const std::string& text) { return identifiers.blotted(text); };
  std::map<std::string, std::string> renamed;
  const auto rename = [&](std::string& name, const std::string& other) {
    if (other != name) renamed.emplace(name, other);
    name = other;
  };
  const auto neutralise = [&](std::string& name, bool is_of_a_file, const std::string& neutral) {
    if (is_of_a_file || blotted(name) != name) rename(name, neutral);
  };

  Scene& scene = loaded_.scene;
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    neutralise(scene.objects[i].name, result.input.objects[i].name.empty(), neutral_name(i));
    outcome_.objects[i].name = scene.objects[i].name;
    renamed.merge(identifiers.blot_keys(scene.objects[i].points));
    renamed.merge(identifiers.blot_keys(outcome_.objects[i].points));
    const auto tells = [&](const Label& label) { return blotted(label.name) != label.name; };
    if (std::shared_ptr<const LabelMap>& map = loaded_.objects[i].source.segmentation;
        map && (std::ranges::any_of(map->labels, tells) || std::ranges::any_of(map->absent, tells))) {
      const auto own = std::make_shared<LabelMap>(*map);
      for (Label& label : own->labels) rename(label.name, blotted(label.name));
      for (Label& label : own->absent) label.name = blotted(label.name);
      map = own;
    }
    for (ScrewOutcome& screw : outcome_.objects[i].screws) rename(screw.name, blotted(screw.name));
    if (std::optional<MarkerEvidence>& markers = outcome_.objects[i].evidence.markers) {
      for (MarkerMatch& marker : markers->each) rename(marker.name, blotted(marker.name));
    }
  }
  for (std::size_t i = 0; i < scene.views.size(); ++i)
    neutralise(scene.views[i].name, is_named_after_its_file(result.input.views[i]), fmt::format("view{}", i));
  for (Structure& structure : loaded_.structures) rename(structure.name, blotted(structure.name));
  for (Joint& joint : loaded_.joints) rename(joint.entry.name, blotted(joint.entry.name));
  loaded_.record.plan_label = blotted(loaded_.record.plan_label);
  loaded_.record.machine = blotted(loaded_.record.machine);

  // Sentences quote a name, but for the list of views that ends an assumption.
  Replacements replacements = roles_of_files(result.input, scene);
  for (const auto& [name, other] : renamed) {
    for (const char* form : {"'{}'", "({})", "({},", " {},", " {})"})
      replacements.add(fmt::format(fmt::runtime(form), name), fmt::format(fmt::runtime(form), other));
  }
  const auto reworded = [&](const std::string& sentence) {
    return identifiers.blotted_words(replacements.in(sentence));
  };
  for (Diagnostic& warning : loaded_.warnings) warning = {warning.code, reworded(warning.text())};
  for (std::string& text : loaded_.assumptions) text = reworded(text);
  for (std::string& text : outcome_.notes) text = reworded(text);
  for (ObjectOutcome& object : outcome_.objects) {
    for (Reason& reason : object.reasons) reason.text = reworded(reason.text);
    for (ScrewOutcome& screw : object.screws) {
      for (Reason& reason : screw.reasons) reason.text = reworded(reason.text);
    }
  }
}

}  // namespace rayfit
