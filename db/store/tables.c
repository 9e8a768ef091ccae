/* The list of all tables, with their keys and columns. The order of the columns is part of the
 * database format, so add new columns only at the end. */
#include "db/store/schema.h"

/* xCAT's tables are sorted by name. Railyard's own follow, in the order of enum state_kind. */
const struct table_spec table_specs[ALL_TABLE_COUNT] = {
    { "auditlog", BY_KEY, "recid",
      "recid,audittime,userid,clientname,clienttype,command,noderange,args,status,comments,"
      "disable" },
    { "bootparams", BY_NODE, "node",
      "node,kernel,initrd,kcmdline,addkcmdline,dhcpstatements,adddhcpstatements,comments,"
      "disable" },
    { "boottarget", BY_KEY, "bprofile", "bprofile,kernel,initrd,kcmdline,comments,disable" },
    { "cfgmgt", BY_NODE, "node", "node,cfgmgr,cfgserver,roles,comments,disable" },
    { "chain", BY_NODE, "node", "node,currstate,currchain,chain,ondiscover,comments,disable" },
    { "deps", BY_NODE, "node,cmd", "node,nodedep,msdelay,cmd,comments,disable" },
    { "discoverydata", BY_KEY, "uuid",
      "uuid,node,method,discoverytime,arch,cpucount,cputype,memory,mtm,serial,nicdriver,"
      "nicipv4,nichwaddr,nicpci,nicloc,niconboard,nicfirm,switchname,switchaddr,switchdesc,"
      "switchport,otherdata,comments,disable" },
    { "domain", BY_NODE, "node",
      "node,ou,authdomain,adminuser,adminpassword,type,comments,disable" },
    { "eventlog", BY_KEY, "recid",
      "recid,eventtime,eventtype,monitor,monnode,node,application,component,id,severity,"
      "message,rawdata,comments,disable" },
    { "firmware", BY_NODE, "node", "node,cfgfile,comments,disable" },
    { "hosts", BY_NODE, "node", "node,ip,hostnames,otherinterfaces,comments,disable" },
    { "hwinv", BY_NODE, "node", "node,cputype,cpucount,memory,disksize,comments,disable" },
    { "hypervisor", BY_NODE, "node",
      "node,type,mgr,interface,netmap,defaultnet,cluster,datacenter,preferdirect,comments,"
      "disable" },
    { "ipmi", BY_NODE, "node",
      "node,bmc,bmcport,taggedvlan,bmcid,username,password,comments,disable" },
    { "iscsi", BY_NODE, "node",
      "node,server,target,lun,iname,file,userid,passwd,kernel,kcmdline,initrd,comments,"
      "disable" },
    { "kit", BY_KEY, "kitname",
      "kitname,basename,description,version,release,ostype,isinternal,kitdeployparams,kitdir,"
      "comments,disable" },
    { "kitcomponent", BY_KEY, "kitcompname",
      "kitcompname,description,kitname,kitreponame,basename,version,release,serverroles,"
      "kitpkgdeps,prerequisite,driverpacks,kitcompdeps,postbootscripts,genimage_postinstall,"
      "exlist,comments,disable" },
    { "kitrepo", BY_KEY, "kitreponame",
      "kitreponame,kitname,osbasename,osmajorversion,osminorversion,osarch,compat_osbasenames,"
      "kitrepodir,comments,disable" },
    { "kvm_masterdata", BY_NODE, "name", "name,xml,comments,disable" },
    { "kvm_nodedata", BY_NODE, "node", "node,xml,comments,disable" },
    { "linuximage", BY_KEY, "imagename",
      "imagename,template,boottarget,addkcmdline,pkglist,pkgdir,otherpkglist,otherpkgdir,"
      "exlist,postinstall,rootimgdir,kerneldir,nodebootif,otherifce,netdrivers,kernelver,"
      "krpmver,permission,dump,crashkernelsize,partitionfile,driverupdatesrc,comments,disable" },
    { "litefile", BY_KEY, "image,file", "image,file,options,comments,disable" },
    { "litetree", BY_KEY, "priority", "priority,image,directory,mntopts,comments,disable" },
    { "mac", BY_NODE, "node", "node,interface,mac,comments,disable" },
    { "mic", BY_NODE, "node",
      "node,host,id,nodetype,bridge,onboot,vlog,powermgt,comments,disable" },
    { "monitoring", BY_KEY, "name", "name,nodestatmon,comments,disable" },
    { "monsetting", BY_KEY, "name,key", "name,key,value,comments,disable" },
    { "mp", BY_NODE, "node", "node,mpa,id,nodetype,comments,disable" },
    { "mpa", BY_NODE, "mpa,username",
      "mpa,username,password,displayname,slots,urlpath,comments,disable" },
    { "networks", BY_KEY, "net,mask",
      "netname,net,mask,mgtifname,gateway,dhcpserver,tftpserver,nameservers,ntpservers,"
      "logservers,dynamicrange,staticrange,staticrangeincrement,nodehostname,ddnsdomain,"
      "vlanid,domain,mtu,comments,disable" },
    { "nics", BY_NODE, "node",
      "node,nicips,nichostnamesuffixes,nichostnameprefixes,nictypes,niccustomscripts,"
      "nicnetworks,nicaliases,nicextraparams,nicdevices,nicsadapter,comments,disable" },
    { "nimimage", BY_KEY, "imagename",
      "imagename,nimtype,lpp_source,spot,root,dump,paging,resolv_conf,tmp,home,shared_home,"
      "res_group,nimmethod,script,bosinst_data,installp_bundle,mksysb,fb_script,shared_root,"
      "otherpkgs,image_data,configdump,comments,disable" },
    { "nodegroup", BY_KEY, "groupname",
      "groupname,grouptype,members,membergroups,wherevals,comments,disable" },
    { "nodehm", BY_NODE, "node",
      "node,power,mgt,cons,termserver,termport,conserver,serialport,serialspeed,serialflow,"
      "getmac,cmdmapping,consoleondemand,consoleenabled,comments,disable" },
    { "nodelist", BY_NODE, "node",
      "node,groups,status,statustime,appstatus,appstatustime,primarysn,hidden,updatestatus,"
      "updatestatustime,zonename,comments,disable" },
    { "nodepos", BY_NODE, "node", "node,rack,u,chassis,slot,room,height,comments,disable" },
    { "noderes", BY_NODE, "node",
      "node,servicenode,netboot,tftpserver,tftpdir,nfsserver,monserver,nfsdir,installnic,"
      "primarynic,discoverynics,cmdinterface,xcatmaster,current_osimage,next_osimage,"
      "nimserver,routenames,nameservers,proxydhcp,syslog,comments,disable" },
    { "nodetype", BY_NODE, "node",
      "node,os,arch,profile,provmethod,supportedarchs,nodetype,comments,disable" },
    { "notification", BY_KEY, "filename", "filename,tables,tableops,comments,disable" },
    { "openbmc", BY_NODE, "node",
      "node,bmc,consport,taggedvlan,username,password,comments,disable" },
    { "osdistro", BY_KEY, "osdistroname",
      "osdistroname,basename,majorversion,minorversion,arch,type,dirpaths,comments,disable" },
    { "osdistroupdate", BY_KEY, "osupdatename",
      "osupdatename,osdistroname,dirpath,downloadtime,comments,disable" },
    { "osimage", BY_KEY, "imagename",
      "imagename,groups,profile,imagetype,description,provmethod,rootfstype,nfsrootopts,"
      "osdistroname,osupdatename,cfmdir,osname,osvers,osarch,synclists,postscripts,"
      "postbootscripts,serverrole,isdeletable,kitcomponents,environvar,comments,disable" },
    { "passwd", BY_KEY, "key,username",
      "key,username,password,cryptmethod,authdomain,comments,disable" },
    { "pdu", BY_NODE, "node",
      "node,nodetype,pdutype,outlet,username,password,snmpversion,community,snmpuser,authtype,"
      "authkey,privtype,privkey,seclevel,comments,disable" },
    { "pduoutlet", BY_NODE, "node", "node,pdu,comments,disable" },
    { "performance", BY_KEY, "timestamp,node,attrname",
      "timestamp,node,attrname,attrvalue,comments,disable" },
    { "policy", BY_KEY, "priority",
      "priority,name,host,commands,noderange,parameters,time,rule,comments,disable" },
    { "postscripts", BY_NODE, "node", "node,postscripts,postbootscripts,comments,disable" },
    { "ppc", BY_NODE, "node",
      "node,hcp,id,pprofile,parent,nodetype,supernode,sfp,comments,disable" },
    { "ppcdirect", BY_NODE, "hcp,username", "hcp,username,password,comments,disable" },
    { "ppchcp", BY_NODE, "hcp", "hcp,username,password,comments,disable" },
    { "prescripts", BY_NODE, "node", "node,begin,end,comments,disable" },
    { "prodkey", BY_NODE, "node,product", "node,product,key,comments,disable" },
    { "rack", BY_KEY, "rackname", "rackname,displayname,num,height,room,comments,disable" },
    { "routes", BY_KEY, "routename", "routename,net,mask,gateway,ifname,comments,disable" },
    { "servicenode", BY_NODE, "node",
      "node,nameserver,dhcpserver,tftpserver,nfsserver,conserver,monserver,ldapserver,"
      "ntpserver,ftpserver,nimserver,ipforward,dhcpinterfaces,proxydhcp,comments,disable" },
    { "site", BY_KEY, "key", "key,value,comments,disable" },
    { "statelite", BY_NODE, "node", "node,image,statemnt,mntopts,comments,disable" },
    { "storage", BY_NODE, "node",
      "node,osvolume,size,state,storagepool,hypervisor,fcprange,volumetag,type,controller,"
      "comments,disable" },
    { "switch", BY_NODE, "node,switch,port", "node,switch,port,vlan,interface,comments,disable" },
    { "switches", BY_NODE, "switch",
      "switch,snmpversion,username,password,privacy,auth,linkports,sshusername,sshpassword,"
      "protocol,switchtype,comments,disable" },
    { "taskstate", BY_NODE, "node", "node,command,state,pid,reserve,disable" },
    { "token", BY_KEY, "tokenid", "tokenid,username,expire,created,access,comments,disable" },
    { "virtsd", BY_NODE, "node",
      "node,sdtype,stype,location,host,cluster,datacenter,comments,disable" },
    { "vm", BY_NODE, "node",
      "node,mgr,host,migrationdest,storage,storagemodel,storagecache,storageformat,cfgstore,"
      "memory,cpus,nics,nicmodel,bootorder,clockoffset,virtflags,master,vncport,textconsole,"
      "powerstate,beacon,datacenter,cluster,guestostype,othersettings,physlots,vidmodel,"
      "vidproto,vidpassword,comments,disable" },
    { "vmmaster", BY_NODE, "name",
      "name,os,arch,profile,storage,storagemodel,nics,vintage,originator,virttype,"
      "specializeparameters,comments,disable" },
    { "vpd", BY_NODE, "node", "node,serial,mtm,side,asset,uuid,comments,disable" },
    { "websrv", BY_NODE, "node", "node,port,username,password,comments,disable" },
    { "winimage", BY_KEY, "imagename",
      "imagename,template,installto,partitionfile,winpepath,comments,disable" },
    { "zone", BY_KEY, "zonename",
      "zonename,sshkeydir,sshbetweennodes,defaultzone,comments,disable" },
    { "zvm", BY_NODE, "node",
      "node,hcp,userid,nodetype,parent,comments,disable,discovered,status" },
    { "zvmivp", BY_KEY, "id",
      "id,ip,schedule,last_run,type_of_run,access_user,orch_parms,prep_parms,main_ivp_parms,"
      "comments,disable" },
    { "railyard_boots", BY_KEY, "name", "name,value" },
    { "railyard_dhcp", BY_KEY, "name", "name,value" },
    { "railyard_approvals", BY_KEY, "name", "name,value" },
    { "railyard_tpms", BY_KEY, "name", "name,value" },
    { "railyard_host_keys", BY_KEY, "name", "name,value" },
    { "railyard_proofs", BY_KEY, "name", "name,value" },
    { "railyard_bmcs", BY_KEY, "name", "name,value" },
    { "railyard_fabric_faults", BY_KEY, "name", "name,value" },
    { "railyard_rails", BY_KEY, "name", "name,value" },
    { "railyard_hardware", BY_KEY, "name", "name,value" },
    { "railyard_image_keys", BY_KEY, "name", "name,value" },
    { "railyard_fabrics", BY_KEY, "name", "name,value" },
    { "railyard_site", BY_KEY, "name", "name,value" },
};
