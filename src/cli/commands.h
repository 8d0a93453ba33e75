/* Each command returns the exit status. */
#ifndef KERNLET_CLI_COMMANDS_H
#define KERNLET_CLI_COMMANDS_H

#include "options.h"

int command_operation(const options *given);
int command_map(const options *given);
int command_explain(const options *given);
int command_precompile(const options *given);
int command_cache_list(const options *given);
int command_cache_verify(const options *given);
int command_cache_export(const options *given);
int command_cache_prune(const options *given);
int command_cache_clear(const options *given);
int command_doctor(const options *given);

#endif
