#!/bin/bash
# resources, fit and diagnose --volcano against a real kube-apiserver; "./dev test-kube" runs it.
# No kubelet or controller runs, so the objects keep the status that they are given.
# shellcheck source=../cluster/lib.sh
. "$(dirname "$0")/../cluster/lib.sh"
for tool in kube-apiserver etcd kubectl openssl; do
    command -v $tool >/dev/null || skip "$tool is not on PATH"
done
enter_cluster 3
# shellcheck source=hardware.sh
. "$TESTS_DIR/scheduler/hardware.sh"

# The cluster's namespaces take the servers with them.
start_servers() {
    mkdir /run/kube && cd /run/kube || exit
    unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
    export KUBECONFIG=/run/kube/config KUBECACHEDIR=/run/kube/cache
    openssl genrsa -out sa.key 2048 2>/dev/null
    printf '%s\n' admin-token,admin,1,system:masters user-token,user,2 >tokens.csv
    etcd --data-dir data &>etcd.log &
    kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=certs --bind-address=127.0.0.1 \
        --advertise-address=10.99.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24 \
        --service-account-issuer=test --service-account-key-file=sa.key --service-account-signing-key-file=sa.key \
        --token-auth-file=tokens.csv --authorization-mode=RBAC \
        --disable-admission-plugins=ServiceAccount,TaintNodesByCondition &>server.log &
    disown -a
    cat >config <<END
{"apiVersion": "v1", "kind": "Config", "current-context": "test",
 "clusters": [{"name": "test", "cluster": {"server": "https://127.0.0.1:6443", "certificate-authority": "$PWD/certs/apiserver.crt"}}],
 "users": [{"name": "test", "user": {"token": "admin-token"}}],
 "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}
END
    soon kubectl get --raw /readyz
}

create() { kubectl create -f - "$@"; }

# kind GROUP VERSION KIND SCOPE
kind() {
    create <<END
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ${3,,}s.$1},
 spec: {group: $1, scope: $4, names: {kind: $3, plural: ${3,,}s}, versions: [{name: $2, served: true, storage: true,
   schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
END
}

# node NAME READY GPUS [SPEC]
node() {
    create <<END
---
{apiVersion: v1, kind: Node, metadata: {name: $1, labels: {gpus: "$3"}}, spec: {${4:-}},
 status: {conditions: [{type: Ready, status: "$2"}], capacity: {cpu: 32, memory: 72Gi},
   allocatable: {cpu: 31500m, memory: 64Gi, pods: "1e2", nvidia.com/gpu: $3}}}
END
}

# pod NAME PHASE SPEC [METADATA]
pod() {
    create <<<"---
{apiVersion: v1, kind: Pod, metadata: {name: $1, namespace: ml, ${4:-}}, spec: {$3}}"
    [[ $2 == Pending ]] || kubectl -n ml patch pod "$1" --subresource=status --type=merge -p "{\"status\":{\"phase\":\"$2\"}}"
}

# box NAME RESOURCES [MORE]: a container.
box() { echo "{name: $1, image: none, resources: {$2}, ${3:-}}"; }

populate() {
    kind batch.volcano.sh v1alpha1 Job Namespaced
    kind scheduling.volcano.sh v1beta1 PodGroup Namespaced
    kind scheduling.volcano.sh v1beta1 Queue Cluster
    kubectl wait --for=condition=Established crd --all
    kubectl create namespace ml
    create <<<'---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: default}, status: {state: Open}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: small},
 spec: {capability: {nvidia.com/gpu: 4}}, status: {state: Closed}}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: vm}, handler: vm, overhead: {podFixed: {cpu: 250m}}}'
    node n1 True 8
    node n2.example.org True 8 'unschedulable: true'
    node n3 True 8 'taints: [{key: team, value: a, effect: NoSchedule}, {key: soft, effect: PreferNoSchedule}]'
    node n4 Unknown 8
    node n5 True 0
    pod plain Running "nodeName: n1, runtimeClassName: vm, containers: [$(box a 'requests: {cpu: 500m, memory: 1.5Gi}'),
        $(box b 'limits: {cpu: 1, memory: "1e3", nvidia.com/gpu: 2}')]"
    pod staged Pending "nodeName: n1, containers: [$(box a 'requests: {cpu: 1, memory: 8Gi}')], initContainers: [
        $(box early 'requests: {cpu: 4}'), $(box side 'requests: {cpu: 2, memory: 1Gi}' 'restartPolicy: Always'),
        $(box late 'requests: {cpu: 3, memory: 2Gi}')]"
    pod finished Succeeded "nodeName: n1, containers: [$(box a 'limits: {cpu: 20, nvidia.com/gpu: 6}')]"
    pod crashed Failed "nodeName: n1, containers: [$(box a 'requests: {memory: 50Gi}')]"
    pod unbound Pending "containers: [$(box a 'requests: {cpu: 30}')]"
    pod leaving Running "nodeName: n5, containers: [$(box a 'requests: {cpu: 100m, memory: 1G}')]"
    kubectl -n ml delete pod leaving --wait=false
}

(set -e && start_servers && populate) >/run/set-up.log 2>&1
# shellcheck disable=SC2181  # as the condition of an "if", it would not stop at a failure
(($? == 0)) || { cat /run/set-up.log && tail /run/kube/*.log && exit 1; }
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
export KUBECONFIG=/run/kube/config KUBECACHEDIR=/run/kube/cache

before_each() {
    define_nodes
    mkdef n4,n5,n6 groups=all
}

exits() { run "${@:2}" && equal "$status" "$1"; }
field() { jq -c --arg node "$1" "select(.node == \$node) | $2" <<<"$out"; }
kubernetes_counts() { kubectl describe node "$1" | sed -n '/^Allocated/,$p' | awk -v name="$2" '$1 == name { print $2 }'; }

test_use_is_counted_as_kubernetes_counts_it() {
    local memory=$((21 * 2 ** 29 + 1000))
    succeeds railyard resources --scheduler kubernetes --cached --json
    equal "$(field n1 '[.cpus, .memory.capacity, .memory.used, .gpus]')" \
        '[{"capacity":31.5,"used":6.75,"free":24.75},68719476736,'$memory',{"capacity":8,"used":2,"free":6}]'
    equal "$(kubernetes_counts n1 cpu) $(kubernetes_counts n1 memory) $(kubernetes_counts n1 nvidia.com/gpu)" "6750m $memory 2"
    equal "$(field n5 '[.cpus.used, .memory.used]')" '[0.1,1000000000]'
    equal "$(kubernetes_counts n5 cpu) $(kubernetes_counts n5 memory)" '100m 1G'
    contains "$out" '"used":0.1,'
    equal "$(jq -r '.state // empty' <<<"$out" | paste -sd' ')" 'ready cordoned tainted unreachable ready unscheduled,unread'
}

test_fit_joins_the_rails_with_what_kubernetes_says() {
    rails n1 200 200
    rails n2 200 200
    rails n3 200 down
    exits 2 railyard fit n1-n3 --scheduler kubernetes --nodes 2 --cpus 24750m --gpus 6 --rails 2
    equal "$out" '2 nodes, each with 24.75 CPUs, 6 GPUs, 2 rails: not now
needed 2, fitting 1, short 1
fits         n1
not now      n2: cordoned
not now      n3: needs 2 rails, has 1 active
not now      n3: tainted team=a:NoSchedule'
    exits 2 railyard fit n1 --scheduler kubernetes --cached --cpus 24751m
    exits 0 railyard fit all --scheduler kubernetes --cached --nodes 2 --gpus 6 --tolerate team
    exits 3 railyard fit all --scheduler kubernetes --cached --nodes 4 --gpus 8
    exits 4 railyard fit all --scheduler kubernetes --cached --memory 65Gi
}

# job NAME PHASE SPEC GROUP: with its PodGroup, unless GROUP is empty.
job() {
    uid=$(create -o 'jsonpath={.metadata.uid}' <<<"---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: $1, namespace: ml}, spec: {$3}, status: {state: {phase: $2}}}")
    [[ ! $4 ]] || create <<<"---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: $1-$uid, namespace: ml}, $4}"
}

# member JOB TASK NUMBER PHASE SPEC
member() { pod "$1-$2-$3" "$4" "$5" "labels: {volcano.sh/job-name: $1}, annotations: {volcano.sh/task-spec: $2}"; }

# event KIND NAME MINUTES-AGO MESSAGE
event() {
    create <<<"---
{apiVersion: v1, kind: Event, metadata: {generateName: e, namespace: ml}, involvedObject: {kind: $1, name: $2, namespace: ml},
 type: Warning, reason: Unschedulable, message: \"$4\", lastTimestamp: '$(date -u -d "$3 minutes ago" +%FT%TZ)'}"
}

everything() { kubectl get nodes,pods,events,jobs.batch.volcano.sh,podgroups -A -o json | jq -c '[.items[].metadata.resourceVersion]'; }

test_a_pending_gang_is_explained() {
    local worker master number before
    worker="containers: [$(box a 'limits: {cpu: 8, nvidia.com/gpu: 4}')]"
    master="containers: [$(box a 'requests: {cpu: 0.5, memory: 1Gi}')]"
    job train Pending "minAvailable: 4, policies: [{event: PodEvicted, action: RestartJob, timeout: 5m}], tasks: [
        {name: master, replicas: 1, template: {spec: {$master}}, policies: [{events: [TaskCompleted], action: CompleteJob}]},
        {name: worker, replicas: 3, template: {spec: {$worker}}}]" \
        "spec: {minMember: 4, minTaskMember: {master: 1, worker: 3}}, status: {phase: Inqueue, conditions: [
         {type: Unschedulable, status: 'True', reason: NotEnoughResources, message: 3/4 tasks in gang unschedulable}]}"
    member train master 0 Pending "$master"
    for number in 0 1 2; do member train worker $number Pending "$worker"; done
    event Pod train-worker-0 10 'no room \e[2J'
    event PodGroup "train-$uid" 30 'gang waits'
    event Pod unbound 5 'of another pod'
    before=$(everything)
    run railyard diagnose --volcano ml/train
    equal "${out//1[1-9]m ago/10m ago}" "Job ml/train: Pending
  queue default, retries 0 of 3
  on PodEvicted: RestartJob after 5m
  on TaskCompleted in master: CompleteJob
Tasks:
  master: 1 replica, 1 Pending (no node)
  worker: 3 replicas, 3 Pending (no node)
PodGroup train-$uid: Inqueue
  minMember 4, pods 4, placed 0
  Unschedulable, NotEnoughResources: 3/4 tasks in gang unschedulable
Events:
$(grep -E "^  3.m ago, PodGroup train-$uid: Warning Unschedulable: gang waits" <<<"$out")
  10m ago, Pod train-worker-0: Warning Unschedulable: no room \\x1b[2J
Fit of master:
  1 pod with 0.5 CPUs, 1Gi of memory: yes
  needed 1, fitting 93, short 0
  fits         n[1,5]
  not now      n2.example.org: cordoned
  not now      n3: tainted team=a:NoSchedule
  not now      n5: has room for more once other pods end
  unreachable  n4: its kubelet does not report
Fit of worker:
  3 pods, each with 8 CPUs, 4 nvidia.com/gpu: not now
  needed 3, fitting 1, short 2
  fits         n1
  not now      n1: has room for more once other pods end
  not now      n2.example.org: cordoned
  not now      n3: tainted team=a:NoSchedule
  unreachable  n4: its kubelet does not report
  never        n5: needs 4 nvidia.com/gpu, has 0
What to do:
  worker: wait for other pods to end, or request less, on n1
  worker: uncordon n2.example.org
  worker: tolerate or remove the taints of n3
  worker: bring back n4"
    run railyard diagnose --volcano ml/train --json
    equal "$(jq -c '[.phase, .min_member, .tasks[1].fit.verdict, .tasks[1].fit.short, (.events | length)]' <<<"$out")" \
        '["Pending",4,"not_now",2,2]'
    equal "$(everything)" "$before"
}

test_a_gang_that_is_never_admitted_or_can_never_fit() {
    job huge Pending "queue: small, tasks: [{name: w, replicas: 5, template: {spec: {nodeSelector: {gpus: '8'},
        containers: [$(box a 'limits: {cpu: 0.5, nvidia.com/gpu: 8}')]}}}]" \
        'spec: {minMember: 5, minResources: {nvidia.com/gpu: 40}}, status: {phase: Pending}'
    run railyard diagnose --volcano ml/huge
    contains "$out" 'w: 5 replicas, 5 without a pod'
    contains "$out" 'never        n5: lacks the label gpus=8'
    contains "$out" 'the queue small is Closed'
    contains "$out" 'the gang needs 40 nvidia.com/gpu, and the queue small allows 4'
    contains "$out" 'waiting will not help: at best the nodes hold 4 of the 5 pods'
    job lost Pending "queue: none, minAvailable: 2, tasks: [{name: w, replicas: 1, template: {spec: {}}}]" ''
    run railyard diagnose --volcano ml/lost
    contains "$out" 'its tasks have only 1 replicas'
    contains "$out" 'there is no queue none'
    contains "$out" 'the job has no PodGroup'
}

test_a_running_job_needs_no_fit() {
    job fine Running "tasks: [{name: w, replicas: 2}]" 'spec: {minMember: 2}, status: {phase: Running}'
    member fine w 0 Running "nodeName: n3, containers: [$(box a '')]"
    member fine w 1 Succeeded "nodeName: n3, containers: [$(box a '')]"
    succeeds railyard diagnose --volcano ml/fine
    contains "$out" 'w: 2 replicas, 1 Running, 1 Succeeded'
    contains "$out" 'minMember 2, pods 2, placed 2'
    lacks "$out" 'Fit of'
    lacks "$out" 'What to do'
}

test_what_cannot_be_read_is_said() {
    exits 1 railyard diagnose --volcano ml/nothing
    contains "$err" '"nothing" not found'
    exits 1 railyard diagnose --volcano ml/--all
    contains "$err" 'takes NAMESPACE/JOB'
    job mine Pending 'tasks: [{name: w, replicas: 1}]' 'spec: {minMember: 1}'
    kubectl -n ml create role reader --verb=get,list --resource=pods,jobs.batch.volcano.sh,podgroups
    kubectl -n ml create rolebinding reader --role=reader --user=user
    sed s/admin-token/user-token/ "$KUBECONFIG" >config
    export KUBECONFIG=$PWD/config
    soon kubectl -n ml get pods
    run railyard diagnose --volcano ml/mine
    contains "$out" 'Job ml/mine: Pending'
    contains "$err" 'cannot tell whether it fits: kubectl failed: '
    lacks "$out" 'have room'
    sed -i s/6443/6444/ config
    exits 1 railyard resources --scheduler kubernetes
    contains "$err" refused
}

run_tests
