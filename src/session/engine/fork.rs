//! The engine's part in a checkpoint. A fork has no sources, since those move from engine to engine.

use super::Engine;

impl Engine {
    pub fn can_fork(&self) -> bool {
        self.adopted.is_none() && self.vm.can_fork()
    }

    pub fn fork(&self) -> Option<Self> {
        let vm = self.can_fork().then(|| self.vm.fork())??;
        let fork = Self::assemble(self.compiler.clone(), vm, self.settings.clone());
        let suspension = self.suspension.as_ref().map(|it| Box::new(it.fork()));
        Some(Self {
            suspension,
            macros: self.macros.clone(),
            scope_pool: self.scope_pool,
            needs_xctest: self.needs_xctest,
            ..fork
        })
    }

    pub fn work(&self) -> u64 {
        self.vm.work()
    }

    pub fn size(&self) -> u64 {
        self.vm.size()
    }
}
