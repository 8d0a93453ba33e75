#include "help.h"

#define OPERANDS                                                                                   \
    "EXPR is a C expression in which each name stands for an operand:\n"                           \
    "  NAME=FILE.npy       an array; arrays broadcast as in NumPy; - is standard input\n"          \
    "  NAME=NUMBER         a number, typed as the same literal would be\n"                         \
    "  NAME:TYPE=FILE.npy  an array of bf16 or fixed point, such as x:q24f7=raw.npy\n"             \
    "  NAME:TYPE=NUMBER    a number converted to TYPE\n"

#define DEVICE_OPTION                                                                              \
    "  --device DEVICE     auto (a GPU for large work, else the CPU), cpu, cuda or cuda:N\n"
#define MATH_OPTION "  --math MODE         ieee (the default), ftz or fast\n"
#define TYPE_OPTION "  --type TYPES        convert the results, such as f16 or i32,u8\n"
#define JSON_OPTION "  --json              answer in JSON\n"
#define COMPILE_OPTION                                                                             \
    "  --compile POLICY    for GPU code in no cache: wait (the default), background or never\n"
#define AXIS_OPTION                                                                                \
    "  --axis N            one answer for each line along this axis; -1 is the last\n"
#define FILTER_OPTION "  --filter EXPR       leave out the elements where this is zero\n"
#define SAVE_OPTION "  -o, --output FILE   save as .npy, one for each result, and print nothing\n"
#define RUN_OPTIONS DEVICE_OPTION MATH_OPTION COMPILE_OPTION JSON_OPTION

const char help_overview[] =
    "Runs C expressions over .npy files, on a GPU or the CPU.\n"
    "\n"
    "  kernlet find 'x > limit' x=data.npy limit=3\n"
    "  kernlet map 'a*x + y' a=2 x=x.npy y=y.npy -o out.npy\n"
    "\n"
    "Commands:\n"
    "  find, find_last     the first or last index at which the expression is true\n"
    "  any, all            whether it is true somewhere, or everywhere\n"
    "  count               at how many elements it is true\n"
    "  where, select       every index at which it is true; its values where a filter is true\n"
    "  sum, min, max       its total, or its least or greatest value\n"
    "  argmin, argmax      the index of that value\n"
    "  map                 write its value for every element\n"
    "  load                write one array densely, through an optional expression\n"
    "  explain             show the GPU code for an expression\n"
    "  precompile          compile a manifest of kernels into a cache folder\n"
    "  cache               list, verify, export, prune or clear a cache folder\n"
    "  doctor              check the GPU, the compiler and the caches\n"
    "\n"
    "`kernlet COMMAND --help` says more; `kernlet --version` gives the version.\n"
    "Exit status: 0; 1 for no match or false; 2 for an error.\n";

const char help_search[] =
    "Usage: kernlet find|find_last|any|all|count EXPR OPERAND... [OPTION...]\n"
    "\n"
    "find and find_last print the first or last row-major index at which EXPR is non-zero, or\n"
    "none. any and all print true or false, and count says at how many elements it is non-zero.\n"
    "The exit status is 1 for none, false or a count of 0.\n"
    "\n" OPERANDS "\n"
    "Options:\n" AXIS_OPTION FILTER_OPTION
    "  -o, --output FILE   with --axis: save the answers as .npy, and print nothing\n" RUN_OPTIONS
    "\n"
    "Example: kernlet find 'isnan(x) || x > limit' x=data.npy limit=3\n";

const char help_select[] =
    "Usage: kernlet where  EXPR OPERAND... [OPTION...]\n"
    "       kernlet select EXPR --filter EXPR OPERAND... [OPTION...]\n"
    "\n"
    "where prints each row-major index at which EXPR is non-zero. select prints the value of EXPR\n"
    "wherever the filter is non-zero; several results go in braces. The exit status is 1 if\n"
    "nothing matches.\n"
    "\n" OPERANDS "\n"
    "Options:\n" FILTER_OPTION SAVE_OPTION TYPE_OPTION RUN_OPTIONS "\n"
    "Example: kernlet select '{index(), x}' --filter 'x > limit' x=data.npy limit=3\n";

const char help_reduce[] =
    "Usage: kernlet sum|min|max|argmin|argmax EXPR OPERAND... [OPTION...]\n"
    "\n"
    "Prints the sum of EXPR, its least or greatest value, or the first row-major index of that\n"
    "value. A sum may have several results, in braces. NaN beats any number.\n"
    "\n" OPERANDS "\n"
    "Options:\n" AXIS_OPTION FILTER_OPTION SAVE_OPTION TYPE_OPTION RUN_OPTIONS "\n"
    "Example: kernlet sum 'm * x' m=m.npy x=x.npy --axis 1 --filter '!isnan(x)' -o sums.npy\n";

const char help_map[] =
    "Usage: kernlet map EXPR OPERAND... -o FILE.npy... [OPTION...]\n"
    "       kernlet load [EXPR] OPERAND... -o FILE.npy [OPTION...]\n"
    "\n"
    "map writes the value of EXPR for every element; several results go in braces. load is a map\n"
    "of one array, which it copies if there is no EXPR. An output may replace an input.\n"
    "\n" OPERANDS "\n"
    "Options:\n"
    "  -o, --output FILE   one for each result; - is standard output\n" TYPE_OPTION RUN_OPTIONS "\n"
    "Example: kernlet map '{a + b, a - b}' a=a.npy b=b.npy -o sum.npy -o difference.npy\n";

const char help_explain[] =
    "Usage: kernlet explain OP EXPR --params DECLARATIONS [NAME=NUMBER...] [OPTION...]\n"
    "       kernlet explain OP EXPR OPERAND... [OPTION...]\n"
    "\n"
    "Shows an operation's variants, their cache keys, whether they use FP64, and the code made\n"
    "from EXPR. It needs no GPU. A `number` parameter with no value is taken to be floating.\n"
    "\n"
    "Options:\n"
    "  --params TEXT       such as 'float x[], float limit'\n"
    "  --arch ARCH         such as sm_80; by default the GPU's, or sm_90 without one\n"
    "  --show PART         print only the source, body, key or ptx\n"
    "  --variant NAME      only this variant; --show takes the first by default\n" FILTER_OPTION
        TYPE_OPTION MATH_OPTION JSON_OPTION "\n"
    "Example: kernlet explain map 'x * 0.1' --params 'float x[]' --show ptx\n";

const char help_precompile[] =
    "Usage: kernlet precompile MANIFEST [OPTION...]\n"
    "       kernlet precompile --evaluator [OPTION...]\n"
    "\n"
    "Compiles every variant that the manifest's kernels can need, and skips what is there\n"
    "already. It needs NVRTC and no GPU. A manifest is JSON:\n"
    "\n"
    "  {\"version\": 1, \"kernels\": [\n"
    "    {\"ops\": [\"find\", \"map\"], \"params\": \"float x[], float t\", \"expr\": \"x > "
    "t\"}]}\n"
    "\n"
    "An entry may also have \"filter\", \"math\", \"results\" and \"numbers\".\n"
    "\n"
    "Options:\n"
    "  --evaluator         compile the kernel that runs any expression at once\n"
    "  --arch LIST         such as sm_80,sm_90,compute_90, or all; by default the GPU's\n"
    "  --into FOLDER       by default the writable cache\n"
    "  -j, --jobs N        how many to compile at once; by default one for each core\n"
    "  --quiet             print nothing but errors\n" JSON_OPTION;

const char help_cache[] =
    "Usage: kernlet cache list   [FOLDER]\n"
    "       kernlet cache verify [FOLDER] [--manifest FILE [--arch LIST]]\n"
    "       kernlet cache export [FOLDER]\n"
    "       kernlet cache prune  [FOLDER] [--max-size SIZE]\n"
    "       kernlet cache clear  [FOLDER]\n"
    "\n"
    "FOLDER is by default the writable cache. Only kernlet's own files are touched.\n"
    "\n"
    "  list                show each entry\n"
    "  verify              check each entry; exit with 1 if one is damaged or missing\n"
    "  export              print a manifest of what the folder holds\n"
    "  prune               remove damaged entries, then the least recently used\n"
    "  clear               remove every entry\n"
    "\n"
    "Options:\n"
    "  --manifest FILE     also check that the folder holds all that this manifest needs\n"
    "  --arch LIST         for these architectures; by default those in the folder\n"
    "  --max-size SIZE     how much to keep, such as 200M; by default the cache's "
    "cap\n" JSON_OPTION;

const char help_doctor[] =
    "Usage: kernlet doctor [--json]\n"
    "\n"
    "Shows the CPU, GPU, driver, compiler and caches, or why one cannot be used, and tries those\n"
    "that are there. The exit status is 1 if a trial fails.\n"
    "\n"
    "Environment:\n"
    "  KERNLET_CACHE_DIR   the writable cache folder\n"
    "  KERNLET_CACHE_PATH  read-only cache folders, with ':' between them\n"
    "  KERNLET_NVRTC       the NVRTC library\n";
