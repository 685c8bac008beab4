console.log('skillgate');
