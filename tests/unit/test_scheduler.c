/* How Kubernetes' and Slurm's answers are counted, and what fits. */
#include "engine/scheduler/kube.h"
#include "engine/scheduler/slurm.h"
#include "engine/scheduler/volcano/volcano.h"
#include "tests/unit/unit.h"

#define GI (INT64_C(1) << 30)

/* With ' for ". */
static json_t *parse(const char *text)
{
    char *copy = xstrdup(text);
    json_error_t fault;
    json_t *value;

    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    value = json_loads(copy, 0, &fault);
    free(copy);
    if (!value)
        fail_msg("%s in %s", fault.text, text);
    return value;
}

TEST(quantities_are_exact_and_round_up)
{
    static const struct {
        const char *text;
        int64_t thousandths;
    } good[] = {
        { "500m", 500 },
        { "0.1", 100 },
        { "64Gi", 64 * GI * 1000 },
        { "1.5Gi", 1536000 * (GI >> 10) },
        { "1e3", 1000000 },
        { "1E3", 1000000 },
        { "12e-1", 1200 },
        { "1k", 1000000 },
        { "1G", 1000000000000 },
        { "+.5", 500 },
        { "5.", 5000 },
        { "1n", 1 },
        { "1500u", 2 },
        { "0e999999", 0 },
        { "1e-999999", 1 },
        { "1E", INT64_MAX },
        { "8Ei", INT64_MAX },
        { "1.00000000000000000000001", 1001 },
        { "99999999999999999999999", INT64_MAX },
    };
    static const char *const bad[] = { "",   ".",  "-1", "1K",    "1gi",
                                       "Gi", "1e", "1 ", "1e3Ki", "1.2.3" };
    int64_t value;

    for (size_t i = 0; i < ARRAY_LENGTH(good); i++) {
        assert_true(quantity_parse(good[i].text, &value));
        assert_int_equal(value, good[i].thousandths);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_false(quantity_parse(bad[i], &value));
}

TEST(sizes_are_typed_and_shown_in_powers_of_1024)
{
    static const char *const same[] = {
        "64G", "64g", "64Gi", "64GB", "64 GiB", "65536M", "0.0625T"
    };
    static const char *const bad[] = { "64", "", "G", "64 ", "64X", "64Gb/s", "-1G", "64B" };
    struct error err;
    int64_t value;

    for (size_t i = 0; i < ARRAY_LENGTH(same); i++) {
        assert_int_equal(amount_parse(RESOURCE_MEMORY, same[i], &value, &err), 0);
        assert_int_equal(value, 64 * GI);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_int_equal(amount_parse(RESOURCE_MEMORY, bad[i], &value, &err), -1);
    assert_contains(amount_number(RESOURCE_MEMORY, 64 * GI - 1).text, "63.9Gi");
    assert_contains(amount_number(RESOURCE_MEMORY, 1536 * GI).text, "1.5Ti");
}

#define CPU(amount) "'resources':{'requests':{'cpu':" amount "}}"
#define SIDECAR "'restartPolicy':'Always'"
#define RESIZED "'containerStatuses':[{'name':'a'," CPU("'2'") "}]"

TEST(a_pod_counts_as_in_kubernetes)
{
    static const struct {
        const char *pod;
        int64_t cpu;
    } cases[] = {
        { "{'spec':{'containers':[{" CPU("'500m'") "},{" CPU("0.25") "},{}]}}", 750 },
        { "{'spec':{'containers':[{'resources':{'limits':{'cpu':2}}}]}}", 2000 },
        { "{'spec':{'containers':[{'resources':{'limits':{'cpu':2},'requests':{'cpu':0}}}]}}", 0 },
        { "{'spec':{'containers':[{" CPU("1") "}],'initContainers':[{" CPU("3") "},{" CPU(
              "2") "}]}}",
          3000 },
        { "{'spec':{'containers':[{" CPU("1") "}],'initContainers':[{" CPU(
              "2") "," SIDECAR "},{" CPU("3") "}]}}",
          5000 },
        { "{'spec':{'containers':[{" CPU("2") "}],'initContainers':[{" CPU("3") "},{" CPU(
              "2") "," SIDECAR "}]}}",
          4000 },
        { "{'spec':{'containers':[{" CPU("1") "}]," CPU("4") ",'overhead':{'cpu':'250m'}}}", 4250 },
        { "{'spec':{'containers':[{'name':'a'," CPU("1") "}]},'status':{" RESIZED "}}", 2000 },
        { "{'spec':{'containers':[{'name':'a'," CPU("9") "}]},'status':{" RESIZED "}}", 9000 },
        { "{'spec':{'containers':[{'name':'a'," CPU(
              "9") "}]},'status':{" RESIZED
                   ",'conditions':[{'type':'PodResizePending','reason':'Infeasible'}]}}",
          2000 },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        json_t *pod = parse(cases[i].pod);
        struct resources requests = { 0 };
        struct error err;

        assert_int_equal(kube_pod_requests(pod, &requests, &err), 0);
        assert_int_equal(resources_get(&requests, RESOURCE_CPU), cases[i].cpu);
        resources_free(&requests);
        json_decref(pod);
    }
}

#define NODE(name, ready, spec)                                                                    \
    "{'metadata':{'name':'" name "','labels':{'rack':'7','" name "':''}},'spec':{" spec "},"       \
    "'status':{'conditions':[{'type':'Ready','status':'" ready "'}],"                              \
    "'allocatable':{'cpu':'8','memory':'64Gi','pods':'110','nvidia.com/gpu':'4'}}}"
#define POD(node, phase)                                                                           \
    "{'spec':{'nodeName':'" node "','containers':[{'resources':{'limits':"                         \
    "{'cpu':'4','nvidia.com/gpu':'1'}}}]},'status':{'phase':'" phase "'}}"

/* a has 4 CPUs free and b 8; c is tainted, and d is lost. */
static void make_cluster(struct machines *machines)
{
    json_t *nodes = parse("{'items':[" NODE("b", "True", "") "," NODE("a", "True", "") "," NODE(
        "c", "True", "'taints':[{'key':'k','value':'v','effect':'NoExecute'}]") "," NODE("d",
                                                                                         "Unknown",
                                                                                         "") "]}");
    json_t *pods = parse("{'items':[" POD("a", "Pending") "," POD("a", "Succeeded") "," POD(
        "b", "Failed") "," POD("", "Pending") "]}");
    struct error err;

    assert_int_equal(kube_parse(nodes, pods, machines, &err), 0);
    json_decref(nodes);
    json_decref(pods);
}

#define AFFINITY(terms)                                                                            \
    "{'affinity':{'nodeAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':"               \
    "{'nodeSelectorTerms':[" terms "]}}}}"
#define TERM(key, test, values)                                                                    \
    "{'matchExpressions':[{'key':'" key "','operator':'" test "','values':[" values "]}]}"

TEST(each_node_is_judged_by_itself)
{
    static const struct {
        int64_t count, cpus;
        const char *spec;
        int64_t fitting;
        enum availability verdict;
    } cases[] = {
        { 2, 4, "{}", 2, AVAILABILITY_FITS },
        { 2, 6, "{}", 1, AVAILABILITY_NOT_NOW }, /* though 12 are free in all */
        { 4, 1, "{}", 2, AVAILABILITY_UNREACHABLE },
        { 1, 9, "{}", 0, AVAILABILITY_NEVER },
        { 3, 1, "{'tolerations':[{'key':'k','value':'v'}]}", 3, AVAILABILITY_FITS },
        { 3, 1, "{'tolerations':[{'operator':'Exists'}]}", 3, AVAILABILITY_FITS },
        { 3, 1, "{'tolerations':[{'key':'k','value':'w'}]}", 2, AVAILABILITY_NOT_NOW },
        { 3, 1, "{'tolerations':[{'operator':'Exists','effect':'NoSchedule'}]}", 2,
          AVAILABILITY_NOT_NOW },
        { 2, 1, "{'nodeSelector':{'a':''}}", 1, AVAILABILITY_NEVER },
        { 2, 1, AFFINITY(TERM("a", "Exists", "") "," TERM("b", "In", "''")), 2, AVAILABILITY_FITS },
        { 1, 1, AFFINITY(TERM("a", "NotIn", "''")), 1, AVAILABILITY_FITS },
        { 1, 1, AFFINITY(TERM("rack", "Gt", "'7'") ",{}"), 0, AVAILABILITY_NEVER },
        { 1, 1, AFFINITY(TERM("rack", "Lt", "'10'")), 2, AVAILABILITY_FITS },
    };
    struct machines machines = { 0 };

    make_cluster(&machines);
    assert_int_equal(machine_free_amount(machines_find(&machines, "a"), RESOURCE_GPU), 3);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        json_t *spec = parse(cases[i].spec);
        struct resource_request request = { cases[i].count, .spec = spec };
        struct fit fit;

        resources_set(&request.each, RESOURCE_CPU, cases[i].cpus * MILLI);
        fit_judge(&machines, &request, &fit);
        assert_int_equal(fit.places[AVAILABILITY_FITS], cases[i].fitting);
        assert_int_equal(fit_verdict(&fit), cases[i].verdict);
        fit_free(&fit);
        resources_free(&request.each);
        json_decref(spec);
    }
    machines_free(&machines);
}

#define TASK(name, replicas, cpu, more)                                                            \
    "{'name':'" name "','replicas':" replicas ",'template':{'spec':{'containers':[{" CPU(cpu) more \
        "}]}}}"

TEST(the_tasks_of_a_gang_share_and_compete_for_nodes)
{
    static const struct {
        const char *job;
        int64_t needed[2], lacking[2];
        const char *advice;
    } cases[] = {
        { "{'spec':{'tasks':[" TASK("m", "1", "4", "") "," TASK("w", "2", "4", "") "]}}",
          { 1, 2 },
          { 0, 0 },
          "the nodes have room" },
        { "{'spec':{'tasks':[" TASK("m", "1", "1", "") "," TASK("w", "3", "4", "") "]}}",
          { 1, 3 },
          { 1, 0 },
          "m: wait for other pods" },
        { "{'spec':{'minAvailable':3,'tasks':[" TASK("m", "2", "1", "") "," TASK("w", "9", "8",
                                                                                 "") "]}}",
          { 2, 1 },
          { 0, 0 },
          "the nodes have room" },
        { "{'spec':{'tasks':[" TASK("m", "0", "1", "") "," TASK("w", "5", "1",
                                                                ",'ports':[{'hostPort':22}]") "]}}",
          { 0, 5 },
          { 0, 3 },
          "at best the nodes hold 4 of the 5" },
        /* Either task could have its nodes, but not both at once. */
        { "{'spec':{'tasks':[" TASK("m", "1", "8", "") "," TASK("w", "4", "8", "") "]}}",
          { 1, 4 },
          { 0, 4 },
          "w: waiting will not help: at best the nodes hold 3 of the 4" },
        { "{'spec':{'tasks':[" TASK("m", "3", "8", "") "," TASK("w", "2", "8", "") "]}}",
          { 3, 2 },
          { 2, 2 },
          "w: waiting will not help: at best the nodes hold 1 of the 2" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct gang gang = { parse(cases[i].job), parse("{}") };
        struct machines machines = { 0 };
        struct error err;
        char *advice;

        make_cluster(&machines);
        assert_int_equal(gang_count(&gang, &err), 0);
        gang_judge(&gang, &machines);
        gang_advise(&gang);
        for (size_t task = 0; task < 2; task++) {
            assert_int_equal(gang.tasks.items[task].fit.needed, cases[i].needed[task]);
            assert_int_equal(fit_shortfall(&gang.tasks.items[task].fit), cases[i].lacking[task]);
        }
        advice = strlist_join(&gang.advice, "\n");
        assert_contains(advice, cases[i].advice);
        free(advice);
        gang_free(&gang);
        machines_free(&machines);
    }
}

TEST(a_capability_of_zero_is_no_limit_only_for_cpu_and_memory)
{
    struct gang gang = {
        .job = parse("{'spec':{'tasks':[" TASK("w", "1", "1", "") "]}}"),
        .group = parse("{'spec':{'minResources':{'cpu':1,'memory':'1Gi','nvidia.com/gpu':2}}}"),
        .queue = parse("{'spec':{'capability':{'cpu':0,'memory':0,'nvidia.com/gpu':0}}}"),
    };
    struct error err;

    assert_int_equal(gang_count(&gang, &err), 0);
    gang_advise(&gang);
    assert_int_equal(gang.advice.count, 1);
    assert_contains(gang.advice.items[0], "needs 2 nvidia.com/gpu, and the queue default allows 0");
    gang_free(&gang);
}

TEST(scontrol_is_read_in_its_old_and_new_forms)
{
    static const char answer[] =
        "NodeName=new CPUAlloc=4 CPUEfctv=62 CPUTot=64 Gres=gpu:a:4(S:0,1),gpu:2,gpux:9,shard:8 "
        "GresUsed=gpu:a:2(IDX:0,2),gpu:(null):1(IDX:4) OS=Linux #1 SMP RealMemory=2048 "
        "AllocMem=1024 "
        "State=MIXED+PLANNED NextState=DOWN Partitions=p Comment=no Reason=at all State=DOWN\n"
        "NodeName=old CPUAlloc=0 CPUTot=8 Gres=(null) RealMemory=1 AllocMem=0 State=DOWN*+DRAIN "
        "Reason=Not responding [slurm@2020-01-01T00:00:00]\n";
    struct machines machines = { 0 };
    const struct machine *node;
    struct error err;
    char *states;

    assert_int_equal(slurm_parse(answer, &machines, &err), 0);
    node = machines_find(&machines, "new");
    assert_int_equal(machine_free_amount(node, RESOURCE_CPU), 58000);
    assert_int_equal(machine_free_amount(node, RESOURCE_MEMORY), GI);
    assert_int_equal(machine_free_amount(node, RESOURCE_GPU), 3);
    assert_int_equal(node->blockers.count, 0);
    node = machines_find(&machines, "old");
    states = machine_state(node);
    assert_string_equal(states, "unreachable,down,drained,unscheduled");
    assert_string_equal(node->blockers.items[1].text, "down: Not responding");
    free(states);
    machines_free(&machines);
    assert_int_equal(slurm_parse("NodeName=cut CPUAlloc=0", &machines, &err), -1);
    machines_free(&machines);
}

TEST(a_shared_gpu_is_in_use_and_a_closed_partition_holds_its_nodes)
{
    static const struct {
        const char *used, *partitions;
        int64_t gpus;
        size_t blockers;
    } cases[] = {
        { "gpu:0,shard:0", "up", 0, 0 },
        { "gpu:a:0(IDX:N/A),shard:a:3(IDX:0-1,3),shard:b:0(IDX:N/A)", "up", 3, 0 },
        { "gpu:a:1(IDX:0),shard:9", "up,shut", 3, 0 },
        { "gpu:(null):0(IDX:N/A),shard:(null):3(1/8,0/8,1/8,1/8)", "shut", 3, 1 },
        { "shard:a:0(0/8,0/8,0/8,0/8),gpu:a:2(IDX:1,3)", "up", 2, 0 },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        char *answer =
            xasprintf("NodeName=n CPUAlloc=0 CPUTot=8 Gres=gpu:a:4,shard:a:32 GresUsed=%s "
                      "RealMemory=1 AllocMem=0 State=IDLE Partitions=%s\n"
                      "PartitionName=up State=UP\nPartitionName=shut State=DRAIN\n",
                      cases[i].used, cases[i].partitions);
        struct machines machines = { 0 };
        struct error err;

        assert_int_equal(slurm_parse(answer, &machines, &err), 0);
        assert_int_equal(resources_get(&machines.items[0].used, RESOURCE_GPU), cases[i].gpus);
        assert_int_equal(machines.items[0].blockers.count, cases[i].blockers);
        machines_free(&machines);
        free(answer);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_are_exact_and_round_up),
        cmocka_unit_test(sizes_are_typed_and_shown_in_powers_of_1024),
        cmocka_unit_test(a_pod_counts_as_in_kubernetes),
        cmocka_unit_test(each_node_is_judged_by_itself),
        cmocka_unit_test(the_tasks_of_a_gang_share_and_compete_for_nodes),
        cmocka_unit_test(a_capability_of_zero_is_no_limit_only_for_cpu_and_memory),
        cmocka_unit_test(scontrol_is_read_in_its_old_and_new_forms),
        cmocka_unit_test(a_shared_gpu_is_in_use_and_a_closed_partition_holds_its_nodes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
