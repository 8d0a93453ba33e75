/*
 * A kernel's arguments, as the host fills them and the templates read them.
 *
 * Elements are numbered by position, in the plan's row-major order. A thread takes a few chunks of
 * KL_WIDTH adjacent positions, and the chunks of one block make a tile.
 */
#ifndef KL_LAUNCH_H
#define KL_LAUNCH_H

#include "answer.h"

enum {
    KL_MAX_PERIODS = 7,
    KL_AXIS_STRIDE = KL_MAX_PERIODS - 1, /* Lines have a period less, so this jump is spare. */
    KL_FAR = 1 << 15                     /* More positions than a tile has. */
};

/* position / length, for any position below 2^63, is (high half of position * magic) >> shift. */
typedef struct kl_period {
    long long length;
    unsigned long long magic;
    unsigned short_magic; /* The same in 32 bits, for a position below 2^31. */
    unsigned shift;
} kl_period;

/*
 * The element at a position lies at
 *
 *     origin + position * step + the sum over k of (position / periods[k].length) * jumps[k],
 *
 * where a period is the number of positions in a row, a plane, and so on. Most jumps are 0: a dense
 * array has none, and a broadcast row or column has one.
 */
typedef struct kl_array {
    long long origin;
    long long step;
    long long jumps[KL_MAX_PERIODS];
    unsigned low, high;    /* The low halves of the addresses between which it may be read. */
    unsigned short wraps;  /* Bit j is set if the shortest period with a jump divides j. */
    unsigned char jumping; /* Bit k is set if jumps[k] is not 0. */
    unsigned char access;  /* KL_ACCESS_*. */
    unsigned short stage;  /* Its offset in shared memory, if it passes through there. */
    unsigned char size;    /* Of an element; 0 for an index. */
    unsigned char format;  /* Of a reduction's output: fraction bits, or a KL_FORMAT_*. */
} kl_array;

enum { KL_FORMAT_F16 = 128, KL_FORMAT_BF16 };

/* How a chunk that lies within one row is read. */
enum {
    KL_ACCESS_ALIGNED,
    KL_ACCESS_REPEATED, /* One element serves the whole chunk. */
    KL_ACCESS_GATHERED, /* Element by element. */
    KL_ACCESS_FORWARD,  /* At any misalignment. */
    KL_ACCESS_REVERSED,
    KL_ACCESS_CYCLIC,   /* A warp holds the one short row that there is, and shares it out. */
    KL_ACCESS_STAGED,   /* Transposed through shared memory. */
    KL_ACCESS_UNALIGNED /* Byte by byte. */
};

/* The tiled variant cuts the positions into lines, and takes a piece of each of `height` lines. */
typedef struct kl_tiling {
    int line_length;
    int line_count;
    kl_period across; /* Tiles from one end of a line to the other. */
    unsigned short height;
    unsigned short columns;             /* How many columns the block stages at a time. */
    unsigned short chunks;              /* Chunks of a line in one tile. */
    unsigned char is_ragged;            /* Lines begin at different places within a chunk. */
    unsigned height_magic, width_magic; /* 2^20 / divisor, rounded up. */
} kl_tiling;

/*
 * In a reduction along an axis, positions number the lines, and tiles the groups. A bundle is what
 * one thread reduces: KL_WIDTH lines of one row in the across variant, and a line in the others.
 */
typedef struct kl_axis {
    long long length;
    long long bundles;
    long long row;             /* Lines in the innermost of the other dimensions, */
    kl_period row_bundles;     /* and the bundles that they make. */
    unsigned long long staged; /* A bit for each input that the pairs variant stages, */
    unsigned stretch;          /* and how much of the axis at a time. */
    unsigned char pace_bits;   /* A thread's chunks lie 2^this apart on the axis. */
    unsigned char lane_bits;   /* The low bits of a thread's number, which count along a chunk. */
    unsigned char spread_bits; /* The elements of a chunk lie 2^this apart. */
} kl_axis;

typedef struct kl_walk {
    long long count;
    long long tiles;
    /* A share that begins here or later may reach the end. In the flat variant it is an element. */
    long long body_end;
    int head;    /* Chunks begin this many positions early, which aligns the leading array's. */
    int is_lean; /* There are at most two periods; positions, steps and jumps fit 32 bits. */
    union {
        kl_tiling tiling;
        kl_axis axis;
    };
    kl_period periods[KL_MAX_PERIODS];
} kl_walk;

enum { KL_QUEUES = 8 };

/* Device memory of one launch. It is zero at the start, and the last block leaves it so. */
typedef struct kl_scratch {
    unsigned long long needless;  /* Turns at the end of a search. */
    unsigned long long apart[15]; /* Keeps the polled word off the counters' cache line. */
    unsigned long long best;
    unsigned finished;
    struct {
        unsigned long long apart[31];
        unsigned long long drawn; /* Turns, beyond the blocks' first ones. */
    } queues[KL_QUEUES];
} kl_scratch;

enum { KL_COUNTERS = 4096, KL_MAX_MAIL = 512 };

enum { KL_POSTS = 1 << 15, KL_POST_GROUP = 32, KL_MAX_POSTERS = KL_POSTS / 32 };

/* What the blocks of a selection tell each other. The ring and `first` outlast a launch. */
typedef struct kl_posts {
    unsigned ring[KL_POSTS];
    unsigned sums[KL_POSTS / KL_POST_GROUP];
    unsigned long long milestones[2];
    long long total;
    unsigned claims;
    unsigned first;     /* The number of the first tile's post. */
    unsigned apart[24]; /* Fills a cache line. */
} kl_posts;

/* More of the same, for kernels whose blocks exchange results. The partials are not zero. */
typedef struct kl_pinboard {
    unsigned counters[KL_COUNTERS];
    kl_posts posts;
    unsigned long long partials[((2 << 20) - KL_COUNTERS * 4 - sizeof(kl_posts)) / 8];
} kl_pinboard;

/* Mapped host memory, through which a launch answers without a copy or a synchronisation. */
typedef struct kl_mailbox {
    unsigned long long words[KL_MAX_MAIL];
    unsigned long long ticket;   /* Of the latest launch that has ended. */
    unsigned long long is_empty; /* A filter left an extreme with no elements. */
    unsigned long long count;    /* Of a selection. */
} kl_mailbox;

typedef struct kl_receipt {
    kl_scratch *scratch;
    kl_mailbox *mailbox;
    unsigned long long ticket;
} kl_receipt;

typedef struct kl_question {
    unsigned char report;
    unsigned char wanted;
    unsigned char backward;
} kl_question;

/* For the host, a search mails rank + 1 once nothing more is read. */
typedef struct kl_quest {
    kl_receipt receipt;    /* Without scratch, each block takes a tile and mails its rank. */
    long long *answer;     /* Optional device memory, which receives the report. */
    unsigned short scouts; /* Blocks past these first hold back for `patience` cycles. */
    unsigned short patience;
    /* Overlaps a draw with the tile before. A block then learns of a hit one turn later. */
    unsigned char draws_ahead;
    kl_question question;
} kl_quest;

typedef struct kl_tally {
    kl_receipt receipt; /* Without scratch, no one awaits the launch. */
    kl_pinboard *pinboard;
    kl_question question;
    unsigned char reducer; /* For the evaluator: its place in KL_SCRIPT_REDUCERS. */
    unsigned char claims_tiles;
    unsigned char gives_position;
    unsigned char is_reversed;
} kl_tally;

typedef struct kl_picking {
    kl_receipt receipt;
    kl_posts *posts;
    long long *count;
    long long capacity;
    unsigned lead; /* How many tiles ahead the inputs are prefetched. */
} kl_picking;

/* A kernel's last argument is one of these. */
typedef union kl_mission {
    kl_receipt receipt;
    kl_quest quest;
    kl_tally tally;
    kl_picking picking;
} kl_mission;

/* The kernels that the templates define. */
typedef enum kl_entry_point {
    KL_ENTRY_MAP,
    KL_ENTRY_FIND,
    KL_ENTRY_SELECT,
    KL_ENTRY_REDUCE,
    KL_ENTRY_AXIS
} kl_entry_point;

#endif
