/* What a search reports, on either back end. */
#ifndef KL_ANSWER_H
#define KL_ANSWER_H

enum { KL_REPORT_POSITION, KL_REPORT_FOUND, KL_REPORT_NOT_FOUND };

#ifdef __CUDACC__
#define KL_BOTH_SIDES static __device__ __forceinline__
#else
#define KL_BOTH_SIDES static inline
#endif

/* A search looks for the highest rank: count - position, or position + 1 backward. 0 is none. */
KL_BOTH_SIDES long long kl_answer(int report, int backward, long long count,
                                  unsigned long long rank)
{
    if (report != KL_REPORT_POSITION)
        return (rank != 0) == (report == KL_REPORT_FOUND);
    if (rank == 0)
        return -1;
    return backward ? (long long)rank - 1 : count - (long long)rank;
}

#endif
