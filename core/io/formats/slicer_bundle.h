#pragma once

#include <map>
#include <pugixml.hpp>

#include "core/geometry/mesh.h"
#include "core/image/volume.h"
#include "core/io/formats/zip_writer.h"

namespace rayfit {

/// Writes a 3D Slicer scene with its data as one .mrb file. All that it is given is in LPS mm.
class SlicerBundle {
 public:
  struct Node {
    std::string name;
    std::string description;
    std::string transform;  ///< the ID of the one that it lies under, if any
  };
  enum class Look { solid, wireframe };

  SlicerBundle(Outputs& outputs, const Path& file);

  /// These two return the new node's ID.
  std::string add_transform(const Node& node, const Rigid& parent_from_child);
  std::string add_volume(const Node& node, const Volume& volume);
  void add_model(const Node& node, const Mesh& mesh, Look look);
  void add_points(const Node& node, const std::map<std::string, Vec3>& points);

  /// Turns the next of the three slice views to a volume's middle slice, if one is left.
  void show_slice(const std::string& volume_id, const Volume& volume, const Rigid& world_from_volume, bool is_in_3d);

  void finish();

 private:
  pugi::xml_node append(const char* tag, const std::string& kind);
  /// Returns the data node.
  pugi::xml_node append_data(const char* tag, const std::string& kind, const Node& node, pugi::xml_node display,
                             pugi::xml_node storage);
  void store(pugi::xml_node storage, const char* extension, std::initializer_list<std::string_view> parts);

  ZipWriter archive_;
  pugi::xml_document document_;
  pugi::xml_node scene_;
  std::map<std::string, int> counts_;  ///< of each kind of node
  int files_ = 0;
  std::size_t slices_ = 0;
};

}  // namespace rayfit
