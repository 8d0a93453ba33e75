/* What --help prints. */
#ifndef KERNLET_CLI_HELP_H
#define KERNLET_CLI_HELP_H

extern const char help_overview[];
extern const char help_search[];
extern const char help_select[];
extern const char help_reduce[];
extern const char help_map[];
extern const char help_explain[];
extern const char help_precompile[];
extern const char help_cache[];
extern const char help_doctor[];

#endif
