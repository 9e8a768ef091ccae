#include "engine/run/assignment.h"

void assignment_free(struct assignment *assignment)
{
    job_free(&assignment->job);
    free(assignment->qualified_name);
    free(assignment->address);
    jumps_free(&assignment->jumps);
    free(assignment->image);
    parcel_release(assignment->tree);
    parcel_release(assignment->files);
    intake_free(assignment->intake);
    *assignment = (struct assignment){ 0 };
}
