#pragma once

#include "app/command.h"

namespace rayfit::app {

std::unique_ptr<Command> make_register_command();
std::unique_ptr<Command> make_locate_command();
std::unique_ptr<Command> make_calibrate_command();
std::unique_ptr<Command> make_undistort_command();
std::unique_ptr<Command> make_drr_command();
std::unique_ptr<Command> make_info_command();
std::unique_ptr<Command> make_batch_command();
std::unique_ptr<Command> make_track_command();
std::unique_ptr<Command> make_motion_command();
std::unique_ptr<Command> make_commission_command();
std::unique_ptr<Command> make_serve_command();
std::unique_ptr<Command> make_kinematics_command();
std::unique_ptr<Command> make_plot_command();
std::unique_ptr<Command> make_evaluate_command();
std::unique_ptr<Command> make_validate_command();
std::unique_ptr<Command> make_simulate_command();
std::unique_ptr<Command> make_dataset_command();
std::unique_ptr<Command> make_import_command();
std::unique_ptr<Command> make_bench_command();
std::unique_ptr<Command> make_demo_command();
std::unique_ptr<Command> make_doctor_command();

}  // namespace rayfit::app
